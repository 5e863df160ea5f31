from devkit.automation.command import Command, StepSender
from devkit.automation.step import DEFAULT_TIMEOUT_SECONDS
from devkit.core.errors import ProjectError
lazy from devkit.automation import locator
lazy from devkit.automation.dropdown import Dropdown, build_no_option_error
lazy from devkit.automation.effects import ControlReading, ControlStatus, EffectCheck
lazy from devkit.automation.locator import Element, ElementState, SelectOption
lazy from devkit.automation.step_context import StepContext
lazy from devkit.automation.step_messages import StepResult


def select(self: StepSender, /, target: str, *choices: str, **options: str | float) -> StepResult:
    # The parser would read the first choice as the name that follows a bare role.
    target = f"role={target}" if target in ("combobox", "listbox") else target
    return self.step("select", target, *choices, **options)


async def _select_options(context: StepContext) -> str:
    element = await context.locate_target("choice", enabled=True)
    state, texts = element.state, context.step.values
    if state.options is not None:
        labels = await _select_native_options(context, element, state.options)
    elif state.role in ("combobox", "listbox", "button") and not state.has_datalist:
        labels = await Dropdown(context, element, element).select_options(texts)
    else:
        raise locator.build_wrong_target_error(element, "a list of options")
    if not labels:
        return f"{', '.join(map(repr, texts))} was already selected in {element}"
    displays_selection = state.options is not None or state.role == "combobox" or state.displayed_value
    if displays_selection:
        context.effect_check = EffectCheck(element, lambda after: _read_control(context, element, labels, after))
    return f"selected {', '.join(map(repr, labels))} in {element}"


def _read_control(context: StepContext, element: Element, labels: list[str], after: ElementState) -> ControlReading:
    if not (missing_label := next((label for label in labels if label not in after.displayed_value), None)):
        return ControlReading(ControlStatus.MATCHES)
    # An action menu returns to its first option, and a tag list may display its selection elsewhere.
    if after.displayed_value == element.state.displayed_value:
        status, verb = ControlStatus.RESET, "still shows"
    else:
        status, verb = ControlStatus.REJECTED if after.multiple else ControlStatus.TRANSFORMED, "shows"
    value = repr(context.masker(after.displayed_value)[:200])
    return ControlReading(
        status,
        note=f"{element} shows {value}" if after.displayed_value else "",
        error_message=f"{missing_label!r} was chosen, and {element} {verb} {value}",
    )


async def _select_native_options(context: StepContext, element: Element, options: list[SelectOption]) -> list[str]:
    texts = context.step.values if element.state.multiple else [" ".join(context.step.values)]
    indexes = [_find_option_index(options, text) for text in texts]
    await context.require_uncovered(element)
    # A widget that replaces a <select> fetches the options that it lacks, and ignores changes to a hidden one.
    if (None in indexes or not element.state.is_rendered) and (widget := await element.find_replacement_widget()):
        labels = [text if index is None else options[index].label for text, index in zip(texts, indexes, strict=True)]
        selected = [option.label for option in options if option.selected and option.label in labels]
        remaining = [label for label in labels if label not in selected]
        return selected + await Dropdown(context, widget, element).select_options(remaining)
    valid_indexes = []
    for text, index in zip(texts, indexes, strict=True):
        if index is None:
            raise build_no_option_error(element, text, [option.label for option in options])
        if options[index].disabled:
            raise ProjectError("target-disabled", f"the option {text!r} of {element} is disabled", "choose another")
        valid_indexes.append(index)
    async with element.acquire_handle() as handle:
        await handle.select_option(index=valid_indexes, force=True)
    return [options[index].label for index in valid_indexes]


def _find_option_index(options: list[SelectOption], text: str) -> int | None:
    """Match `text` to a label, else to a value, else to a label in any case."""
    rankings = [
        [option.label == text for option in options],
        [option.value == text for option in options],
        [option.label.casefold() == text.strip().casefold() for option in options],
    ]
    return next((matches.index(True) for matches in rankings if True in matches), None)


SELECT = Command(
    name="select",
    usage="TARGET OPTION…",
    summary="choose by label or value",
    method=select,
    run=_select_options,
    get_extra_seconds=lambda step: len(step.values) * (step.timeout or DEFAULT_TIMEOUT_SECONDS),
    acts=True,
)
