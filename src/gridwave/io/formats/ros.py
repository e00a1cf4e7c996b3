"""ROS occupancy maps: a YAML file and its image, interpreted as Nav2's map server does."""

import math
import reprlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import yaml

from gridwave.core.arrays import Array
from gridwave.core.display import compute_luminance, get_white_level
from gridwave.core.errors import GridError
from gridwave.core.frame import Frame
from gridwave.core.raster import Raster
from gridwave.core.source import SourceMetadata
from gridwave.core.terrain import TerrainRule
from gridwave.io.formats.image import decode_image_file
from gridwave.io.reading import FilePath, ReadOptions, prefix_errors_with_path, read_text, translate_decode_errors
from gridwave.io.values.pixels import split_alpha

_MAX_YAML_BYTES = 2**16
_MIN_RESOLUTION, _MAX_RESOLUTION = 1e-9, 1e9
_MODES = ("trinary", "scale", "raw")
_MAX_RAW_OCCUPANCY = 100  # higher values are unknown space
# The grey levels that map_saver writes.
_OCCUPIED_LEVEL, _UNKNOWN_LEVEL, _FREE_LEVEL = 0, 205, 254


@dataclass(frozen=True, kw_only=True)
class _MapDescription:
    """The validated content of the YAML file. `origin` is the (x, y, yaw) pose of the image's lower left corner."""

    image: str
    resolution: float
    origin: tuple[float, float, float]
    mode: str
    free_threshold: float
    occupied_threshold: float
    is_negated: bool


def read(path: FilePath, options: ReadOptions) -> Raster:
    """Read a map from its YAML file."""
    with open(path, "rb") as stream:
        return parse_map(read_text(stream, _MAX_YAML_BYTES), Path(path).parent)


def parse_map(text: str, directory: Path) -> Raster:
    """Build the map that the YAML `text` describes. Its image path is relative to `directory`."""
    description = _parse_description(text)
    image_path = directory / description.image
    luminance, white_level, transparent_mask = _read_image(image_path)
    is_free, is_unknown = _classify_grey_levels(description, luminance, white_level)
    rule = TerrainRule(passable_table=is_free, unknown_table=is_unknown, transparent_mask=transparent_mask)
    return Raster(
        luminance,
        spacing=(description.resolution, description.resolution),
        unit="m",
        connectivity=8,
        frame=_build_frame(description, luminance.shape),
        kind="picture",
        map_metadata=rule.classify_cells(luminance),
        source=SourceMetadata(format="ros", files=(str(image_path),)),
    )


def _parse_description(text: str) -> _MapDescription:
    with translate_decode_errors("YAML"):
        # Every scalar is loaded as a string, since YAML 1.1 does not parse some numbers, such as 5e-2.
        fields = yaml.load(text, yaml.BaseLoader)
    if not isinstance(fields, dict) or not isinstance(fields.get("image"), str) or "\0" in fields["image"]:
        raise GridError('it is not a ROS map: the key "image" must name an image file.')
    origin, mode = fields.get("origin"), fields.get("mode", "trinary")
    if not isinstance(origin, list) or len(origin) != 3:
        raise GridError('"origin" must be [x, y, yaw].')
    if not isinstance(mode, str) or mode.lower() not in _MODES:
        raise GridError(f'"mode" must be one of {", ".join(_MODES)}; not {reprlib.repr(mode)}.')
    x, y, yaw = origin
    if str(yaw).lower().lstrip("+-.") == "nan":  # map_saver writes this for a map with no orientation
        yaw = "0"
    description = _MapDescription(
        image=fields["image"],
        origin=(_parse_number(x, "origin"), _parse_number(y, "origin"), _parse_number(yaw, "origin")),
        resolution=_parse_number(fields.get("resolution"), "resolution"),
        mode=mode.lower(),
        free_threshold=_parse_number(fields.get("free_thresh"), "free_thresh"),
        occupied_threshold=_parse_number(fields.get("occupied_thresh", "1"), "occupied_thresh"),
        is_negated=_parse_boolean(fields.get("negate", "0"), "negate"),
    )
    if not _MIN_RESOLUTION < description.resolution < _MAX_RESOLUTION:
        raise GridError(f'"resolution" must be a cell size in metres, above 0; not {description.resolution:g}.')
    if not (0 <= description.free_threshold <= 1 and 0 <= description.occupied_threshold <= 1):
        raise GridError('"free_thresh" and "occupied_thresh" must be probabilities, from 0 to 1.')
    return description


def _parse_number(value: object, key: str) -> float:
    """Parse the value of `key` as a finite number."""
    if value is None:
        raise GridError(f'the key "{key}" is missing.')
    with suppress(ValueError):
        if isinstance(value, str) and math.isfinite(number := float(value)):
            return number
    raise GridError(f'"{key}" must be a number, not {reprlib.repr(value)}.')


def _parse_boolean(value: object, key: str) -> bool:
    """Parse the value of `key` as a YAML 1.1 boolean or a number."""
    if isinstance(value, str) and value.lower() in ("true", "false", "yes", "no", "on", "off"):
        return value.lower() in ("true", "yes", "on")
    return _parse_number(value, key) != 0


def _classify_grey_levels(description: _MapDescription, luminance: Array, white_level: int) -> tuple[Array, Array]:
    """Return the lookup tables of the grey levels that are free space, and of those that are unknown space."""
    levels = np.arange(white_level + 1)
    if description.mode == "raw":
        occupancy = levels / _MAX_RAW_OCCUPANCY
    else:
        occupancy = (levels if description.is_negated else levels[::-1]) / white_level
    is_occupied = occupancy >= description.occupied_threshold
    is_free = (occupancy <= description.free_threshold) & ~is_occupied
    if description.mode == "raw":
        return is_free, levels > _MAX_RAW_OCCUPANCY
    if description.mode == "scale":
        return is_free, np.zeros_like(is_free)
    # Many versions of map_saver write a free_thresh that includes their own grey level for unknown space.
    if white_level == 255 and is_free[_UNKNOWN_LEVEL] and _has_only_map_saver_levels(luminance):
        is_free[_UNKNOWN_LEVEL] = False
    return is_free, ~is_free & ~is_occupied


def _has_only_map_saver_levels(luminance: Array) -> bool:
    return not luminance.tobytes().translate(None, bytes([_OCCUPIED_LEVEL, _UNKNOWN_LEVEL, _FREE_LEVEL]))


def _build_frame(description: _MapDescription, shape: tuple[int, ...]) -> Frame:
    """Return the frame, in which y increases from the image's last row to its first."""
    x, y, yaw = description.origin
    cos, sin = description.resolution * math.cos(yaw), description.resolution * math.sin(yaw)
    index_to_image = np.array([[0, 1, 0.5], [-1, 0, shape[0] - 0.5], [0, 0, 1]])
    image_to_map = np.array([[cos, -sin, x], [sin, cos, y], [0, 0, 1]])
    return Frame(image_to_map @ index_to_image, shape, unit="m", counts_rows_upward=True)


def _read_image(path: Path) -> tuple[Array, int, Array | None]:
    """Return the luminance, the white level, and the mask of the pixels that are not opaque if there is alpha."""
    with prefix_errors_with_path(path):
        if not path.is_file():
            raise GridError("there is no such image. Its path is relative to the YAML file.")
        image = decode_image_file(path)
        if image.samples.dtype.kind != "u":
            raise GridError("a map's image must have 8 or 16 bits per channel.")
    colour, alpha = split_alpha(image.samples if image.palette is None else image.palette[image.samples[..., 0]])
    transparent_mask = None if alpha is None else alpha != get_white_level(alpha.dtype)
    return compute_luminance(colour)[0], image.white_level, transparent_mask
