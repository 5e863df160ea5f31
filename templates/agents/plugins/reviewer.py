"""A read-only reviewer: a tool that other agents can call, and a mode to talk to directly."""

INSTRUCTIONS = """\
You review code. You can read and search the checkout, and cannot change it or run anything.

Read the files that the request names, and the code that calls them. Report only what would break or mislead: wrong
results, lost data, unchecked input, a missing test for changed behaviour. Give each finding as `path:line`, what goes
wrong and for which input. Put the worst first. If you find nothing, say what you read.
"""


def register(kit):
    reviewer = kit.create_agent(
        name="reviewer",
        instructions=INSTRUCTIONS,
        tools=["Read", "finder"],
        display={"label": "Reviewer", "color": "#d97706"},
    )

    async def review(input, ctx):
        return (await reviewer.run(input["request"], parent_thread_id=ctx.thread.id)).text

    kit.register_tool(
        name="review",
        description="Have a read-only reviewer look at a change, and get its findings.",
        input_schema={
            "type": "object",
            "properties": {"request": {"type": "string", "description": "The files, and what the change is for"}},
            "required": ["request"],
        },
        execute=review,
    )
    kit.register_agent_mode(key="reviewer", description="Reviews code and changes nothing", agent=reviewer)
