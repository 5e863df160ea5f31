"""A review that runs while its parent works on, and wakes the parent with the findings."""

INSTRUCTIONS = """\
You review code in the background. You can read and search the checkout, and cannot change it.

Report only what would break or mislead, each finding as `path:line` with the input that shows it. When you are done,
send all findings, or "no findings", to your parent thread in one send_to_thread call. Then stop.
"""


def register(kit):
    reviewer = kit.create_agent(
        name="background-review",
        instructions=INSTRUCTIONS,
        tools=["Read", "finder", "send_to_thread"],
        display={"label": "Background review", "color": "#7c3aed"},
    )

    async def start(input, ctx):
        thread = await reviewer.create_thread(parent_thread_id=ctx.thread.id)
        await thread.append_user_message(f"{input['request']}\n\nReport to thread {ctx.thread.id}.")
        return f"Thread {thread.id} is reviewing. Carry on or end your turn: its findings will come as a message."

    kit.register_tool(
        name="start_background_review",
        description="Start a review of a change without waiting for it.",
        input_schema={
            "type": "object",
            "properties": {"request": {"type": "string", "description": "The files, and what the change is for"}},
            "required": ["request"],
        },
        execute=start,
    )
