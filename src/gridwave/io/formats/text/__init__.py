"""Text readers: numeric tables, character grids, nested lists, ESRI ASCII grids and Moving AI maps."""

import io
import re
from collections.abc import Sequence
from typing import BinaryIO

from gridwave.core.raster import Raster
from gridwave.core.terrain import MapMetadata
from gridwave.io.formats.text.known_formats import reject_known_format
from gridwave.io.formats.text.layout import ParsedGrid
from gridwave.io.reading import FilePath, ReadOptions, read_text
lazy from gridwave.io.formats.movingai import parse_map
lazy from gridwave.io.formats.text import nested_lists, parsing
lazy from gridwave.io.formats.text.esri_header import apply_esri_header

_SIGNATURE_LENGTH = 4096


def read(path: FilePath, options: ReadOptions) -> list[Raster]:
    with open(path, "rb") as stream:
        return parse(read_text(stream), options, path)


def read_stream(stream: BinaryIO, options: ReadOptions) -> list[Raster]:
    return parse(read_text(stream), options)


def read_content(content: str | bytes, options: ReadOptions) -> list[Raster]:
    """Parse in-memory text, handling newlines and the byte order mark as for a file."""
    data = content.encode(errors="surrogatepass") if isinstance(content, str) else content
    return read_stream(io.BytesIO(data), options)


def read_rows(rows: Sequence[object], options: ReadOptions) -> list[Raster]:
    """Convert lists of cells, or equal-length strings of symbols, directly. Parse other strings as lines of text."""
    lines = [row.rstrip("\r\n") for row in rows if isinstance(row, str)]
    if len(lines) < len(rows):
        return [_build_grid(nested_lists.convert_lists(list(rows)), None)]
    text = "\n".join(lines)
    if len(set(map(len, lines))) == 1 and lines[0] and not re.search(r"[\d,;，、；\t\ufeff]", text):
        return [_build_grid(nested_lists.convert_strings(lines), None)]
    return read_content(text, options)


def parse(text: str, options: ReadOptions, path: FilePath | None = None) -> list[Raster]:
    """Return one grid per test case in `text`. `path` locates the .prj file of an ESRI grid."""
    text = _strip_markdown_fence(text)
    prefix = text[:_SIGNATURE_LENGTH].lstrip()
    reject_known_format(prefix, text)
    if re.match(r"(type|voxel)[ \t]+\S+\s", prefix) and re.match(r"voxel \d|type.*\s+(height|width)\s", prefix):
        return [parse_map(text)]
    if re.match(r"(?i)n(cols|rows)[ \t]+\d", prefix) and "," in text and not re.search(r",(\s|[^\s,]*,)", text):
        text = text.replace(",", ".")  # An ESRI grid is whitespace-separated, so its commas are decimal separators.
    grids = parsing.parse_grids(text, header=options.header, layers=options.layers, symbols=options.symbols)
    return [_build_grid(parsed, path) for parsed in grids]


def _strip_markdown_fence(text: str) -> str:
    """Remove an enclosing code fence, preserving line numbers."""
    if re.match(r"\s*```\w*\n", text) and text.rstrip().endswith("\n```"):
        return "\n" + text.partition("```")[2].partition("\n")[2].rstrip().removesuffix("```")
    return text


def _build_grid(parsed: ParsedGrid, path: FilePath | None) -> Raster:
    endpoints = (parsed.endpoints[:2], parsed.endpoints[2:]) if parsed.endpoints else None
    map_metadata = MapMetadata(endpoints=endpoints, non_maze_error=parsed.non_maze_error)
    grid = Raster(parsed.values, kind="symbols" if parsed.is_symbolic else "numbers", map_metadata=map_metadata)
    return apply_esri_header(grid, parsed.esri_header, path) if parsed.esri_header else grid
