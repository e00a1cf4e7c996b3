"""Writes an image's georeferencing as sidecars: a world file, and GDAL's .aux.xml for the CRS and control points."""

import os
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement

from gridwave.core.raster import Raster
from gridwave.io.gdal_drivers import get_world_file_suffixes
from gridwave.io.output.results import is_usable_as_no_data
from gridwave.io.reading import FilePath
from gridwave.io.registry import get_suffix
lazy from gridwave.io.formats.gdal.dataset import GdalHeader


def write_georeferencing(path: FilePath, raster: Raster) -> None:
    """Write the sidecar files that georeference the image at `path`."""
    dataset, header = Element("PAMDataset"), raster.source.header
    if raster.frame is not None:
        # The x and y of a column step, of a row step, and of the first cell's centre.
        coefficients = raster.frame.affine[:2, [1, 0, 2]].T.ravel().tolist()
        world_file = Path(path).with_suffix(get_world_file_suffixes(get_suffix(path))[0])
        world_file.write_text("".join(f"{coefficient!r}\n" for coefficient in coefficients), "ascii")
        if raster.frame.crs:
            SubElement(dataset, "SRS").text = raster.frame.crs.to_wkt()
    if raster.source.format == "gdal" and isinstance(header, GdalHeader) and header.control_points:
        point_list = SubElement(dataset, "GCPList", Projection=header.crs.to_wkt() if header.crs else "")
        for point in header.control_points:
            fields = {"Id": point.id, "Pixel": point.col, "Line": point.row, "X": point.x, "Y": point.y, "Z": point.z}
            SubElement(point_list, "GCP", {name: str(value) for name, value in fields.items()})
    has_source_values = not raster.is_result and raster.display.channels is None
    if has_source_values and raster.no_data is not None and is_usable_as_no_data(raster.no_data, raster.values):
        SubElement(SubElement(dataset, "PAMRasterBand", band="1"), "NoDataValue").text = str(raster.no_data)
    if len(dataset):
        ElementTree(dataset).write(f"{os.fspath(path)}.aux.xml", "utf-8")
