"""`PageObservation`: all the evidence about one page load or one step. Rules read nothing else."""

import re
from enum import StrEnum

from msgspec import Struct

from devkit.verdicts.page_state import PageState

CODE_RESOURCE_TYPES = ("script", "stylesheet")
ABORTED = "net::ERR_ABORTED"
# ERR_FAILED is a response that CORS has hidden. Servers often leave the CORS headers off a 500.
_SERVER_FAILURE = re.compile("CONNECTION|EMPTY_RESPONSE|INCOMPLETE|MISMATCH|ERR_FAILED")


class DocumentResponse(Struct, frozen=True, omit_defaults=True):
    url: str
    status: int = 0  # 0 if there was no response
    error: str = ""
    is_new: bool = True  # False if an earlier observation has covered this response
    is_first_party: bool = True
    server_detail: str = ""  # for a 5xx: the server's traceback, else the body

    @property
    def has_failed(self) -> bool:
        return self.status >= 400 or self.error not in ("", ABORTED)


class FailedRequest(Struct, frozen=True, omit_defaults=True):
    url: str
    description: str
    resource_type: str
    status: int = 0
    error: str = ""
    is_first_party: bool = True  # to a port of this checkout, or to the page's own origin
    server_detail: str = ""

    @property
    def is_server_failure(self) -> bool:
        return self.is_first_party and (self.status >= 500 or bool(_SERVER_FAILURE.search(self.error)))


class MistypedResource(Struct, frozen=True, omit_defaults=True):
    """A first-party script or stylesheet that was answered with HTML, as by a single-page app's fallback route."""

    url: str
    resource_type: str


class OpenRequest(Struct, frozen=True, omit_defaults=True):
    """A request that had no complete response after `waited_seconds`, and was not waited for any longer."""

    description: str
    resource_type: str
    waited_seconds: float


class FailedDownload(Struct, frozen=True, omit_defaults=True):
    url: str
    cause: str  # completes the sentence "the download of URL …"


class ServerLogExcerpt(Struct, frozen=True, omit_defaults=True):
    service: str
    text: str


class WorkKind(StrEnum):
    REQUEST = "request"
    NAVIGATION = "navigation"  # a refresh that is due, or a document that is being replaced
    TASK = "task"  # work in the page that is expected to end soon: a short timer, an animation, IndexedDB
    TIMER = "timer"
    STREAM = "stream"
    POLL = "poll"
    LOOP = "loop"
    CONTENT = "content"  # the page is unfinished, with no known cause
    ERROR_OVERLAY = "error-overlay"


class PendingWork(Struct, frozen=True, omit_defaults=True):
    kind: WorkKind
    description: str


class PageObservation(Struct, frozen=True, omit_defaults=True):
    """Page text and URLs are not masked here, so mask any that is printed. `build_verdict` does."""

    url: str  # after redirects
    document: DocumentResponse
    page: PageState = PageState()
    requested_url: str | None = None  # None unless devkit navigated since the last observation
    user: str | None = None
    is_outside_login_scope: bool = False  # the session of `user` does not reach `url`

    exceptions: tuple[str, ...] = ()
    console_errors: tuple[str, ...] = ()
    dialogs: tuple[str, ...] = ()

    failed_requests: tuple[FailedRequest, ...] = ()
    mistyped_resources: tuple[MistypedResource, ...] = ()
    open_requests: tuple[OpenRequest, ...] = ()
    failed_downloads: tuple[FailedDownload, ...] = ()
    has_failed_data_request: bool = False  # a fetch or XHR of this document failed
    has_load_failure: bool = False  # an exception or a failed request could explain an unfinished page
    server_errors: ServerLogExcerpt | None = None

    pending_work: tuple[PendingWork, ...] = ()  # what was still awaited at the timeout
    is_stable: bool = True  # two consecutive samples found the page ready
    load_count: int = 0
    hung_seconds: float = 0
    is_crashed: bool = False
    is_closed: bool = False

    is_full_page: bool = False  # the screenshot includes what is outside the viewport
    capture_error: str = ""

    @property
    def shows_app(self) -> bool:
        """False for a closed tab and for an error response, whose content says nothing more about the app."""
        document = self.document
        return not self.is_closed and not (document.has_failed if document.is_new else document.status >= 400)

    @property
    def is_unfinished(self) -> bool:
        return self.page.is_unfinished(self.has_failed_data_request)

    def has_pending(self, kind: WorkKind) -> bool:
        return any(work.kind is kind for work in self.pending_work)
