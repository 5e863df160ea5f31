"""The probe: the script that monitors a page from inside, and the samples that it returns."""

import json
from functools import cache
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from devkit.browser.budgets import get_budgets_in_milliseconds
from devkit.verdicts.page_state import PageState

PROBE = "window[Symbol.for('devkit')]"
# Bound before the page runs, because pages replace them with fakes and polyfills, or declare classes of these names.
_BUILT_INS = "Promise, Error, Map, Set, Node, Range, Array, JSON, Math, Reflect, Object, Request, getComputedStyle"
_PROBE_SCRIPTS = ("loops", "timers", "tasks", "activity", "indicators", "page_state", "probe")


class PageActivity(Struct, frozen=True, omit_defaults=True, rename="camel"):
    """What a page is doing, as `page/activity.js` reports it. Each string describes one piece of work."""

    tasks: tuple[str, ...] = ()  # expected to end soon
    timer: str = ""  # a longer one-off timer that fires before the timeout
    stream: str = ""  # a socket, an event stream, a worker or a finite chain of timers
    loop: str = ""  # an interval or an endless chain of timers
    content_change_count: int = 0
    has_hot_reload: bool = False
    is_render_blocked: bool = False  # the document is not parsed yet, or has drawn no frame
    meta_refresh: str = ""
    urls_being_read: tuple[str, ...] = ()  # of fetches whose body a script is reading
    shared_worker_urls: tuple[str, ...] = ()

    def merge_frame(self, frame: PageActivity) -> PageActivity:
        """This activity combined with that of a child `frame`."""
        return replace(
            self,
            tasks=self.tasks + frame.tasks,
            timer=self.timer or frame.timer,
            stream=self.stream or frame.stream,
            content_change_count=self.content_change_count + frame.content_change_count,
            urls_being_read=self.urls_being_read + frame.urls_being_read,
            shared_worker_urls=self.shared_worker_urls + frame.shared_worker_urls,
        )


class ProbeSample(Struct, frozen=True):
    page: PageState = PageState()
    activity: PageActivity = PageActivity()

    def merge_frame(self, frame: ProbeSample) -> ProbeSample:
        return ProbeSample(self.page.merge_frame(frame.page), self.activity.merge_frame(frame.activity))


def _read_page_script(name: str) -> str:
    return (Path(__file__).parent / "page" / f"{name}.js").read_text()


@cache
def read_page_function(name: str) -> str:
    """The one function that `page/NAME.js` declares, as an expression."""
    return f"(\n{_read_page_script(name)})"


@cache
def build_init_script() -> str:
    budgets = f"const BUDGETS = {json.dumps(get_budgets_in_milliseconds())};"
    source = "\n".join([budgets, *map(_read_page_script, _PROBE_SCRIPTS)])
    # A tab that a link opens gets its init scripts twice.
    return f"(({{ {_BUILT_INS} }}) => {{\nif ({PROBE}) return;\n{source}\n}})(window);\n//# sourceURL=devkit:probe\n"
