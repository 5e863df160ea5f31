lazy from collections.abc import Iterator

from devkit.automation.command import Command, StepSender
from devkit.automation.options import SECRET
from devkit.core.errors import UsageError
lazy from devkit.automation import text_input
lazy from devkit.automation.step_context import StepContext
lazy from devkit.automation.step_messages import StepResult
lazy from devkit.core.masking.detection import is_word

_MIN_PREFIX_LENGTH, _MAX_PREFIX_LENGTH = 4, 64
_MIN_KEYS_PER_SECOND = 50


def type(self: StepSender, /, target: str | None, text: str, **options: str | float) -> StepResult:
    """Add `text` to `target`, key by key. If `target` is None, the focused element gets it."""
    return self.step("type", target, text, **options)


async def _type_text(context: StepContext) -> str:
    step = context.step
    element = await text_input.locate_field(context) if step.target else await text_input.find_focused_element(context)
    if not element:
        raise UsageError("no-target", "nothing has the focus", "name the field: type TARGET TEXT")
    context.element = element
    element, _ = await text_input.focus_field(context, element)
    echoed_text = text_input.register_input(context, element.state, _generate_prefixes(step.value))
    request_event_count = context.session.tab.network.request_event_count
    await context.page.keyboard.type(step.value)
    if element.state.editable:
        context.effect_check = await text_input.create_effect_check(
            context, element, request_event_count, replaces_value=False
        )
    return f"typed {echoed_text} into {element}"


def _generate_prefixes(text: str) -> Iterator[str]:
    """The values that a field holds while `text` is typed, which an app may log. Ordinary words are omitted."""
    for length in range(_MIN_PREFIX_LENGTH, min(len(text), _MAX_PREFIX_LENGTH)):
        if not is_word(prefix := text[:length].strip()):
            yield prefix


TYPE = Command(
    name="type",
    usage="[TARGET] TEXT",
    summary="add text, key by key",
    options=(SECRET,),
    method=type,
    run=_type_text,
    get_extra_seconds=lambda step: len(step.value) / _MIN_KEYS_PER_SECOND,
    has_field_value=lambda step: True,
    acts=True,
)
