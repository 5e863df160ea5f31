"""The pixel check, which finds text that is covered or has the color of its background."""

from devkit.image import drawing
from devkit.verdicts.page_state import Content, PageState

_WHITE = (255, 255, 255)


def has_blank_pixels(png: bytes, page: PageState) -> bool:
    """Whether `png` lacks the content that the DOM of `page` reports. A block of one color counts as graphics."""
    if page.dom_content not in (Content.TEXT, Content.GRAPHICS) or not (color := drawing.get_uniform_color(png)):
        return False
    return page.dom_content is Content.TEXT or color == _WHITE
