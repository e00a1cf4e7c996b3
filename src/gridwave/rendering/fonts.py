"""Pillow's built-in font, for text in images."""

from functools import cache

from PIL import ImageFont

from gridwave.core.frame import transliterate_units


@cache
def load_font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


def to_renderable_text(text: str) -> str:
    """Transliterate the unit symbols that the font lacks, and double its spaces, which are narrow at small sizes."""
    return transliterate_units(text).replace(" ", "  ")
