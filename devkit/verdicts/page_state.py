"""What a page displays, as `browser/page/page_state.js` reports it."""

from enum import IntEnum, StrEnum

from msgspec import Struct
from msgspec.structs import replace


class Content(StrEnum):
    NONE = "none"
    TEXT = "text"  # text in the viewport
    GRAPHICS = "graphics"  # no text in the viewport, but an image, a control or a painted box
    OFFSCREEN = "offscreen"  # something that scrolling would reveal


class Confidence(IntEnum):
    """How likely a loading indicator is to mean that the page is loading."""

    NONE = 0
    LOW = 1  # may be a name, such as "Loading dock", or a resting state
    MEDIUM = 2  # may be decoration
    HIGH = 3


class LoginForm(StrEnum):
    NONE = "none"
    SIGN_IN = "sign-in"
    CREDENTIAL = "credential"  # only a password, passkey or code, as on a step-up or a settings page


class PageState(Struct, frozen=True, omit_defaults=True, rename="camel"):
    dom_content: Content = Content.NONE
    has_blank_pixels: bool = False  # a screenshot contradicts `dom_content`; set by the loader
    indicator: str = ""  # describes the strongest loading indicator in the viewport
    confidence: Confidence = Confidence.NONE
    is_placeholder: bool = False  # the indicator may be in place of the content
    is_stuck: bool = False  # it is: its text says so, or the page has nothing else
    error_message: str = ""  # the app's own error text in the viewport
    is_sparse: bool = False
    has_empty_root: bool = False  # React or Vue has mounted and rendered nothing
    overlay: str = ""  # the text of a framework's error screen
    login_form: LoginForm = LoginForm.NONE
    title: str = ""

    @property
    def content(self) -> Content:
        return Content.NONE if self.has_blank_pixels else self.dom_content

    @property
    def has_text(self) -> bool:
        return self.content is Content.TEXT

    @property
    def is_blank(self) -> bool:
        return self.content is Content.NONE and not (self.indicator or self.overlay)

    @property
    def is_loading(self) -> bool:
        return self.confidence is Confidence.HIGH

    @property
    def shows_only_indicator(self) -> bool:
        if self.is_loading:
            return not self.has_text
        return self.confidence is Confidence.MEDIUM and self.content is Content.NONE

    def is_unfinished(self, has_failed_data_request: bool) -> bool:
        """Whether the indicator is in place of the content. A failed fetch or XHR confirms a mere placeholder."""
        return self.is_stuck or (self.is_placeholder and has_failed_data_request)

    def merge_frame(self, frame: PageState) -> PageState:
        """This state combined with that of a child `frame`."""
        gains_content = self.dom_content is Content.NONE and frame.dom_content is not Content.NONE
        merged = replace(
            self,
            dom_content=Content.GRAPHICS if gains_content else self.dom_content,
            overlay=self.overlay or frame.overlay,
            is_stuck=self.is_stuck or (frame.is_stuck and not self.has_text),
        )
        if frame.confidence > merged.confidence or merged.is_blank:
            return replace(merged, indicator=frame.indicator, confidence=frame.confidence)
        return merged
