"""The images that --intensity and --over name: other files, or channels of the input."""

import os
import re
from collections.abc import Sequence

import gridwave as gw
from gridwave.cli.regions.segmentation import Segmentation


def read_intensities(texts: Sequence[str], segmentation: Segmentation) -> dict[str, gw.Grid]:
    """Return the intensity images by the prefix of their columns, which is "" for one file of one channel."""
    images = {}
    for text in texts:
        prefix, source = split_column_name(text)
        channels = read_numeric_channels(source, segmentation, "--intensity")
        is_file = os.path.exists(source)
        includes_channel = is_file or not prefix
        if not prefix and is_file and len(texts) > 1:
            prefix = _get_stem(source)
        for channel, image in channels.items():
            name = "_".join(filter(None, (prefix, channel))) if includes_channel else prefix
            if name in images:
                raise gw.GridError(
                    f"two intensities would have the column {name}_mean. Name them, as in NAME={source}."
                )
            images[name] = image
    return images


def split_column_name(text: str) -> tuple[str, str]:
    """Split `NAME=SOURCE`. The name is empty if there is none, or if `text` is an existing file."""
    if os.path.exists(text) or "=" not in text:
        return "", text
    name, _, source = text.partition("=")
    return name, source


def derive_column_name(pattern: str) -> str:
    """Return a name that is the same for every input of a batch: `gfp` for both `*_gfp.tif` and `gfp/*.tif`."""
    directories = os.path.normpath(pattern).split(os.sep)[:-1]
    for component in (_get_stem(pattern), *reversed(directories)):
        if name := re.sub(r"[-_. ]*\*+[-_. ]*", "_", component).strip("_"):
            return name
    return "intensity"


def read_numeric_channels(source: str, segmentation: Segmentation, option: str) -> dict[str, gw.Grid]:
    """Read every channel of the file `source`, or the input's channel of that name or index."""
    reader, grid = segmentation.context.reader, segmentation.grid
    if os.path.exists(source):
        channels = reader.read_channels(source, grid)
    elif segmentation.file == "-" or not (source.isdecimal() or set(grid.file_axes) & set("CS")):
        raise gw.GridError(f"{option} takes a file or a channel of the input, and {source} is neither.")
    else:
        name = f"channel_{source}" if source.isdecimal() else source
        try:
            channels = {name: reader.read_input_channel(source, grid)}
        except gw.GridError as error:
            raise gw.GridError(f"{option} {source} is no file, and no channel of {error}") from None
    if any(channel.kind == "symbols" for channel in channels.values()):
        raise gw.GridError(f"{option} takes numbers, and {source} holds symbols.")
    return channels


def _get_stem(file: str) -> str:
    """Return the file name without its suffix, which may be compound, as .nii.gz and .ome.tif are."""
    name = re.sub(r"(?i)(?<=\.nii)\.gz$", "", os.path.basename(os.path.normpath(file)))
    return os.path.splitext(name)[0].removesuffix(".ome")
