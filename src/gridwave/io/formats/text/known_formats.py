"""Detects text formats that are not plain grids by their content, and rejects them by name."""

import re

from gridwave.core.arrays import Array
from gridwave.core.errors import GridError

_RASTERIZE = "Rasterize it with gdal_rasterize."
_EXPORT_LAYER = "Export a tile layer as CSV from Tiled."
_EXTRACT_GRID = "Extract the grid and save it as CSV or as a JSON list of rows."

# Each table has (pattern, format name, remedy) entries. The first match applies.
_XML_FORMATS = (
    (r"<(map|tileset)\s[^>]*tilewidth", "a Tiled map or tileset (TMX)", _EXPORT_LAYER),
    (r"<svg\b", "an SVG image", "Export it as PNG."),
    (r"(?i)<(!doctype html|html|table)\b", "an HTML document", _EXTRACT_GRID),
    (r"<(kml|gpx|osm|gml:\w+)\b", "XML vector data (KML, GPX, OSM or GML)", _RASTERIZE),
    ("", "an XML document", _EXTRACT_GRID),
)
_JSON_FORMATS = (
    (r'"(tiledversion|tilewidth)"\s*:', "a Tiled JSON map", _EXPORT_LAYER),
    (r'"type"\s*:\s*"Topology"', "TopoJSON", _RASTERIZE),
    (r'"type"\s*:\s*"((Feature|Geometry)(Collection)?|(Multi)?(Point|LineString|Polygon))"', "GeoJSON", _RASTERIZE),
    ("", "a JSON object or a list of objects", _EXTRACT_GRID),
)
# These patterns match at the start of the text.
_SIGNATURES = (
    (
        r"(?i)((north|south|east|west|rows|cols|proj|zone):.*\n\s*){4}",
        "a GRASS ASCII raster",
        "Pass it as a .asc file.",
    ),
    (r"P[1-6]\s+(#.*\s+)*\d+\s+\d", "a Netpbm image", "Pass it as a .pbm, .pgm or .ppm file."),
    (r"NRRD000\d", "an NRRD volume", "Pass it as a .nrrd file."),
    (r"(?s)(?=(.*\n)?image:\s)(?=(.*\n)?resolution:\s)", "a ROS map description", "Pass it as a .yaml file."),
    (r"version 1(\.0)?\s*\n", "a Moving AI scenario file", "Pass it to `scenarios`."),
    (r"version https://git-lfs", "a Git LFS pointer", "Fetch the file with git lfs pull."),
    (r"DSAA\s*\n", "a Surfer ASCII grid", "Convert it to GeoTIFF with gdal_translate."),
    (r"ENVI\s*\n", "an ENVI header", "Pass the data file that it describes."),
    (r"(PROJ|GEOG)(CS|CRS)\[", "a WKT coordinate system", "Pass the raster that it describes."),
    (r"(MULTI)?(POINT|LINESTRING|POLYGON) ?[ZM]* ?\(", "a WKT geometry", _RASTERIZE),
    (r"%%MatrixMarket", "a Matrix Market file", "Convert it to NPY with scipy.io.mmread and numpy.save."),
    (r"# vtk DataFile", "a VTK file", "Convert it to NRRD or NPY."),
    (r"ply\nformat |solid\b.*\n\s*facet ", "a PLY or STL mesh", "Voxelize it and save it as NPY."),
    (r"/\* XPM \*/|#define \w+_width ", "an XPM or XBM image", "Convert it to PNG."),
    (r"%PDF-|%!PS", "a PDF or PostScript document", "Export it as PNG."),
    (r"\{\\rtf", "an RTF document", "Save it as plain text."),
    (r"(#.*\n)*x ?= ?\d+, ?y ?= ?\d+.*\n[\dbo$]+", "a Game of Life RLE pattern", "Save it as rows of . and O."),
)

# A smaller table of single digits can form a coordinate lattice by chance.
_MIN_XYZ_POINT_COUNT = 6


def reject_known_format(prefix: str, text: str) -> None:
    """Raise GridError if `text` has a known non-grid format. `prefix` is its start, without leading whitespace."""
    if prefix.startswith("<") and _is_xml(prefix, text):
        matches = (entry for entry in _XML_FORMATS if re.search(entry[0], prefix))
    elif re.match(r"""[\[\s\x1e]*\{\s*["'][^"'\n]*["']\s*:""", prefix):
        matches = (entry for entry in _JSON_FORMATS if re.search(entry[0], text))
    elif re.match(r"[A-Za-z%/{]|#[ a-zA-Z]", prefix):  # Most grids skip the compilation of these patterns.
        matches = (entry for entry in _SIGNATURES if re.match(entry[0], prefix))
    else:
        return
    for _, name, remedy in matches:
        raise GridError(f"it is {name}, not a text grid. {remedy}")


def _is_xml(prefix: str, text: str) -> bool:
    """Require a declaration, an attribute or a closing tag, since a row of arrows such as `<v>` resembles a tag."""
    if re.match(r"""(?i)<(\?xml|!doctype|!--\s|[a-z][\w:.-]*\s+[\w:.-]+\s*=\s*["'])""", prefix):
        return True
    tag = re.match(r"<([A-Za-z][\w:.-]*)[\s>]", prefix)
    return tag is not None and f"</{tag[1]}>" in text


def reject_xyz_table(values: Array) -> None:
    """Raise GridError if `values` has three columns, of which the first two enumerate the points of a lattice."""
    if values.ndim != 2 or values.shape[1] != 3:
        return
    x, y = values[:, 0], values[:, 1]
    if len(values) < _MIN_XYZ_POINT_COUNT and set(values[:, :2].ravel().tolist()) <= set(range(10)):
        return
    if _is_lattice(x, y) or _is_lattice(y, x):
        raise GridError(
            "it is an XYZ raster, with one 'x y value' line per cell. Pass it as a .xyz file, "
            "or pass `header=False` to read it as a grid of 3 columns.",
            parameter="header",
        )


def _is_lattice(inner: Array, outer: Array) -> bool:
    """Return whether `inner` repeats one monotonic sequence for each value of a monotonic `outer` sequence."""
    period = int((outer != outer[0]).argmax())
    if period < 2 or len(outer) % period:
        return False
    inner, outer = inner.reshape(-1, period), outer.reshape(-1, period)
    is_product = bool((inner == inner[0]).all() and (outer == outer[:, :1]).all())
    return is_product and _is_monotonic(inner[0]) and _is_monotonic(outer[:, 0])


def _is_monotonic(values: Array) -> bool:
    return bool((values[1:] > values[:-1]).all() or (values[1:] < values[:-1]).all())
