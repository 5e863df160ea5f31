"""A rectangle of pixels. Results hold these, so this file does not import Pillow."""

from msgspec import Struct


class Box(Struct, frozen=True):
    x: int
    y: int
    width: int
    height: int

    @classmethod
    def from_edges(cls, left: int, top: int, right: int, bottom: int) -> Box:
        return cls(left, top, right - left, bottom - top)

    def __str__(self) -> str:
        return f"{self.width}x{self.height} at {self.x},{self.y}"
