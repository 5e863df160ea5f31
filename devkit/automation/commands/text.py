from devkit.automation.command import Command, StepSender
from devkit.automation.options import UNTRUNCATED
lazy from devkit.automation.dom import normalize_text_lines
lazy from devkit.automation.step_context import StepContext
lazy from devkit.core.masking.masker import MASK


def text(self: StepSender, /, target: str | None = None, **options: str | float) -> str:
    return self.step("text", target, **options).output


async def _read_text(context: StepContext) -> None:
    element = await context.locate_scope()
    if element and element.state.editable:
        context.set_output(MASK if element.state.password else element.state.value)
        return
    texts = await (element.dom.read_texts(element.state.ref) if element else context.session.dom.read_texts())
    context.set_output("\n".join(normalize_text_lines(texts)), "give a TARGET, or add --all")


TEXT = Command(
    name="text",
    usage="[TARGET]",
    summary="the text that a person sees",
    options=(UNTRUNCATED,),
    method=text,
    read=_read_text,
    prints_page=True,
)
