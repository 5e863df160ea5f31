from contextlib import suppress

from devkit.automation.command import Command, StepSender
lazy from devkit.automation import locator
lazy from devkit.automation.dom import DocumentUnavailable
lazy from devkit.automation.effects import ControlReading, ControlStatus, EffectCheck
lazy from devkit.automation.step_context import StepContext
lazy from devkit.automation.step_messages import StepResult


def check(self: StepSender, /, target: str, on: bool = True, **options: str | float) -> StepResult:
    return self.step("check" if on else "uncheck", target, **options)


async def set_checked(context: StepContext, expected: bool) -> str:
    state_name = "checked" if expected else "unchecked"
    element = await context.locate_target("toggle")
    if element.state.checked is None:
        raise locator.build_wrong_target_error(element, "a checkbox, radio or switch")
    if element.state.checked == expected:
        return f"{element} was already {state_name}"
    before = await element.refresh_state() or element.state
    await context.click_target(element.query)
    with suppress(DocumentUnavailable):
        async for _ in locator.poll(context.target_timeout):
            if not (state := await element.refresh_state()) or state.checked == expected:
                break

    def read_control(after: locator.ElementState) -> ControlReading:
        if after.checked == expected:
            return ControlReading(ControlStatus.MATCHES)
        # When a row is removed, a framework may reuse its element for the next row.
        is_reused = (after.description, after.container_text) != (before.description, before.container_text)
        if is_reused and len(context.session.snapshots[-1]) < len(context.snapshot_before):
            return ControlReading(ControlStatus.UNOBSERVABLE)
        message = f"{element} was clicked, and is still not {state_name}"
        if element.state.role == "radio" and not expected:
            message += "; check another radio of its group"
        return ControlReading(ControlStatus.REJECTED, error_message=message)

    context.effect_check = EffectCheck(element, read_control)
    return f"{state_name} {element}"


CHECK = Command(
    name="check",
    usage="TARGET",
    summary="turn a checkbox, radio or switch on",
    method=check,
    run=lambda context: set_checked(context, True),
    acts=True,
)
