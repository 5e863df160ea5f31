import re
from typing import Any
lazy import asyncio
lazy import json

lazy from playwright.async_api import Error, JSHandle, Page

from devkit.automation.command import Command, StepSender
from devkit.automation.options import UNTRUNCATED
from devkit.automation.step import Step
from devkit.automation.usage import parse_by_usage
from devkit.core.errors import ProjectError
lazy from devkit.automation.dom import load_page_function
lazy from devkit.automation.step_context import StepContext

_USAGE = "JAVASCRIPT"
_NEEDS_FUNCTION_BODY = r"SyntaxError: (await is only valid|Illegal return|missing \) after argument list)"
_PAGE_UNLOADED = r"context was destroyed|Cannot find context|has been closed"


def eval(self: StepSender, /, javascript: str, **options: str | float) -> Any:
    """Run `javascript` in the page and return its value, converted to JSON types."""
    return self.step("eval", javascript, everything=True, **options).value


def _parse_arguments(step: Step, words: list[str]) -> None:
    parse_by_usage(step, [" ".join(words)] if any(words) else [], _USAGE)


async def _evaluate_code(context: StepContext) -> str:
    try:
        handle = await asyncio.wait_for(_evaluate_to_handle(context.page, context.step.value), context.timeout)
        serialized = await handle.evaluate(load_page_function("serialize.js"))
        await handle.dispose()
    except TimeoutError:
        raise ProjectError("eval-failed", f"it gave no value in {context.timeout:g} s", "raise --timeout") from None
    except Error as error:
        if re.search(_PAGE_UNLOADED, error.message):
            return "the page was left before the code gave a value"
        cause = error.message.partition("\n")[0].partition(": ")[2]
        raise ProjectError("eval-failed", cause, "correct the code; quote it as one word for your shell") from None
    value, output = None, "undefined"
    if serialized:
        value = json.loads(serialized)
        output = value if isinstance(value, str) and value else json.dumps(value, ensure_ascii=False)
    context.set_output(output)
    context.result.value = None if context.is_too_long(output) else value
    return ""


async def _evaluate_to_handle(page: Page, code: str) -> JSHandle:
    """Return a handle to `[value]`. As in a console, `code` may have a top-level `await` or `return`."""
    evaluator = load_page_function("evaluate.js")
    try:
        return await page.evaluate_handle(evaluator, code)
    except Error as error:
        if not re.search(_NEEDS_FUNCTION_BODY, error.message):
            raise
    expression = f"async () => ({code.rstrip('; ')}\n)"
    try:
        compiled = await page.evaluate_handle(f"[{expression}]")  # in an array, so that Playwright does not call it
    except Error:
        return await page.evaluate_handle(evaluator, f"async () => {{{code}\n}}")
    return await compiled.evaluate_handle("async ([run]) => [await run()]")


EVAL = Command(
    name="eval",
    usage=_USAGE,
    summary="run it in the page and print its value",
    synonyms=("evaluate",),
    options=(UNTRUNCATED,),
    parse_arguments=_parse_arguments,
    takes_raw_text=True,
    method=eval,
    run=_evaluate_code,
    acts=True,
)
