"""Write the sample files of the path-planning tutorials to the current directory."""

from pathlib import Path

import numpy as np
import rasterio
from PIL import Image
from rasterio.transform import from_origin

NO_DATA = -9999
FREE, OCCUPIED, UNKNOWN = 254, 0, 205  # the grey levels of a ROS occupancy map


def make_elevation_model():
    """Return 6 km by 4.8 km of 30 m cells: a ridge with one pass, and a lake of no-data cells."""
    rows, columns = np.indices((160, 200))
    crest_columns = 100 + 18 * np.sin(rows / 30)
    ridge = np.exp(-(((columns - crest_columns) / 20) ** 2)) * (520 - 400 * np.exp(-(((rows - 40) / 16) ** 2)))
    elevation = 600 + ridge + 25 * np.sin(rows / 11) * np.cos(columns / 13) + 0.5 * columns
    is_lake = np.hypot(rows - 80, 1.5 * (columns - 55)) < 18
    return np.where(is_lake, NO_DATA, elevation.round()).astype(np.int16)


def make_office_map():
    """Return an 8 m by 5 m office surrounded by unknown cells: two rooms, a door, a desk and a pillar."""
    occupancy = np.pad(np.full((96, 156), FREE, np.uint8), 2, constant_values=OCCUPIED)
    occupancy[:62, 78:82] = occupancy[82:, 78:82] = OCCUPIED  # the wall on either side of the door
    occupancy[35:60, 30:50] = OCCUPIED  # the desk
    occupancy[48:58, 112:122] = OCCUPIED  # the pillar
    return np.pad(occupancy, ((150, 150), (120, 120)), constant_values=UNKNOWN)


georeference = {"crs": "EPSG:32632", "transform": from_origin(500000, 5200000, 30, 30)}
with rasterio.open(
    "hills.tif", "w", driver="GTiff", width=200, height=160, count=1, dtype="int16", nodata=NO_DATA, **georeference
) as dataset:
    dataset.write(make_elevation_model(), 1)
Image.fromarray(make_office_map()).save("office.pgm")
Path("office.yaml").write_text(
    "image: office.pgm\nresolution: 0.05\norigin: [-10, -10, 0]\nnegate: 0\noccupied_thresh: 0.65\nfree_thresh: 0.196\n"
)
Path("level.txt").write_text("""\
################
#......#.......D
#.@....#..##...#
#......#..##...#
#..###.....#...#
#..#...........#
D..#....##.....#
################
""")
Path("warehouse.txt").write_text("""\
S............
.##v##^##v##.
.##v##^##v##.
.##v##P##v##.
.##v##^##v##.
.............
""")
