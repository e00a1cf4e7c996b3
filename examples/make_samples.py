"""Write the sample files that the manual's commands use to the current directory."""

import random
from pathlib import Path

import nibabel
import numpy as np
import rasterio
import tifffile
from PIL import Image

DEPTH_FIRST_PROBABILITY = 0.8
LOOP_PROBABILITY = 0.03
FREE, OCCUPIED = 254, 0  # the grey levels of a ROS occupancy map


def make_maze(row_count, column_count):
    """Return the passable mask of a growing-tree maze with a few loops, and openings at the top and the bottom."""
    draw_random = random.Random(4).random
    passable = np.zeros((2 * row_count + 1, 2 * column_count + 1), bool)
    frontier = [(0, 1, 1, 0)]  # wall cells, each with the direction in which it is crossed
    while frontier:
        index = -1 if draw_random() < DEPTH_FIRST_PROBABILITY else int(draw_random() * len(frontier))
        row, column, row_step, column_step = frontier.pop(index)
        room = row + row_step, column + column_step
        if passable[room]:
            if draw_random() < LOOP_PROBABILITY:
                passable[row, column] = True
            continue
        passable[row, column] = passable[room] = True
        for row_step, column_step in sorted([(0, 1), (1, 0), (0, -1), (-1, 0)], key=lambda _: draw_random()):
            wall_row, wall_column = room[0] + row_step, room[1] + column_step
            if 0 < wall_row < 2 * row_count and 0 < wall_column < 2 * column_count:
                frontier.append((wall_row, wall_column, row_step, column_step))
    passable[-1, -2] = True
    return passable


def make_nuclei_image():
    """Return twelve bright nuclei and three specks on an unevenly illuminated background."""
    rows, columns = np.indices((120, 160))
    # Row, column and radius.
    nuclei = [(20 + 40 * (index // 4) + 3 * (index % 3), 20 + 40 * (index % 4), 6 + index % 5) for index in range(12)]
    specks = [(40, 40, 1.5), (80, 120, 2), (5, 80, 1)]
    signal = sum(
        np.exp(-((np.hypot(rows - row, columns - column) / radius) ** 4)) for row, column, radius in nuclei + specks
    )
    return (300 + rows + 4000 * signal).astype(np.uint16)


def make_nifti_image(values, spacing_mm):
    image = nibabel.Nifti1Image(values, np.diag([*spacing_mm, 1]))
    image.header.set_xyzt_units("mm")
    return image


def make_ct_scan():
    """Return a spherical shell of bone and a bone fragment in soft tissue, in Hounsfield units."""
    radii = np.linalg.norm(np.indices((40, 40, 30)).T - (20, 20, 15), axis=-1).T
    scan = np.where((radii > 9) & (radii < 12), 900, 40).astype(np.int16)
    scan[2:4, 2:4, 2:8] = 700
    return scan


def make_white_noise(shape, *, seed):
    """Return uniform values in [0, 1). Unlike NumPy's generators, `random` is stable across versions."""
    draw_random = random.Random(seed).random
    return np.reshape([draw_random() for _ in range(np.prod(shape))], shape)


def make_smooth_noise(shape, *, seed, iteration_count):
    """Return box-filtered white noise, rank-normalized to [0, 1)."""
    values = make_white_noise(shape, seed=seed)
    for _ in range(iteration_count):
        for axis in range(len(shape)):
            values = (values + np.roll(values, 1, axis) + np.roll(values, -1, axis)) / 3
    return values.ravel().argsort().argsort().reshape(shape) / values.size


def make_fluorescence_image():
    """Return a two-channel image of nine nuclei, and its labels. Two pairs touch, and the border cuts one nucleus."""
    rows, columns = np.indices((140, 200))
    # Row, column, radius, aspect ratio and marker intensity.
    nuclei = [
        (25, 30, 12, 1, 900),
        (28, 51, 12, 1, 100),
        (30, 120, 11, 1.4, 100),
        (3, 175, 11, 1, 900),
        (75, 85, 13, 1, 600),
        (80, 165, 10, 1.2, 100),
        (96, 80, 11, 1, 100),
        (110, 30, 10, 1.5, 900),
        (115, 135, 12, 1, 300),
    ]
    relative_distances = np.array(
        [np.hypot(rows - row, (columns - column) / aspect) / radius for row, column, radius, aspect, _ in nuclei]
    )
    nearest_indices, distances = relative_distances.argmin(axis=0), relative_distances.min(axis=0)
    is_nucleus, is_cell = distances < 1, distances < 1.5
    stain = 200 + np.where(is_nucleus, 2000 * (1 - distances**2 / 3), 0)
    stain[60:62, 20:22] = 2000  # a speck
    stain[29:32, 119:122] = 200  # a dark nucleolus
    marker = 50 + np.array(nuclei)[nearest_indices, 4] * np.select([is_nucleus, is_cell], [1, 0.5])
    image = np.stack([stain, marker]) + 100 * make_white_noise((2, 140, 200), seed=1)
    labels = np.where(is_nucleus, 101 + 7 * nearest_indices, 0)
    stripe = labels[:, 134:137]
    stripe[stripe == labels[115, 135]] = 0  # splits one label into two components
    return image.astype(np.uint16), labels.astype(np.uint16)


def make_abdomen_scan():
    """Return a scan in Hounsfield units, and the labels of a liver (1), two kidneys (2) and a spine (3)."""
    coordinates = np.indices((80, 60, 24))

    def make_ellipsoid(centre, radii):
        axes = zip(coordinates, centre, radii, strict=True)
        return sum(((positions - offset) / radius) ** 2 for positions, offset, radius in axes) < 1

    liver = make_ellipsoid((52, 38, 12), (16, 11, 9))
    kidneys = make_ellipsoid((24, 17, 10), (6, 6, 6)) | make_ellipsoid((56, 17, 11), (6, 6, 6))
    spine = make_ellipsoid((40, 14, 12), (6, 6, 99))
    body = make_ellipsoid((40, 30, 12), (37, 27, 99))
    organs = np.select([liver, kidneys, spine], [1, 2, 3])
    scan = np.where(body, np.take([-90, 60, 35, 400], organs), -1000)
    noisy_scan = scan + 40 * make_white_noise(scan.shape, seed=2) - 20
    return noisy_scan.round().astype(np.int16), organs.astype(np.uint8)


def make_land_cover():
    """Return water (11), pasture (81) and forest (41), with scattered cells of developed land (21)."""
    elevation = make_smooth_noise((90, 120), seed=3, iteration_count=40)
    classes = np.take([11, 81, 41], np.digitize(elevation, [0.1, 0.55]))
    return np.where(make_white_noise(classes.shape, seed=4) < 0.01, 21, classes).astype(np.uint8)


def make_later_land_cover():
    """Return the land cover after a town has grown, with no-data (0) outside a circular study area."""
    classes = make_land_cover()
    rows, columns = np.indices(classes.shape)
    classes[(np.hypot(rows - 45, columns - 70) < 12) & (classes != 11)] = 21
    classes[np.hypot(rows - 45, columns - 60) > 52] = 0
    return classes


def make_balls(shape, balls):
    """Return the mask of a union of balls, each of which is its centre's indices and then its radius."""
    indices = np.moveaxis(np.indices(shape), 0, -1)
    return np.any([np.linalg.norm(indices - centre, axis=-1) < radius for *centre, radius in balls], axis=0)


def make_grains():
    """Return the mask of a round grain, an elongated one and a notched one."""
    rows, columns = np.indices((60, 160))
    elongated = np.hypot((rows + columns - 110) / 40, (rows - columns + 50) / 14) < 1
    rounded = make_balls(rows.shape, [(30, 25, 18), (30, 135, 20)]) & ~make_balls(rows.shape, [(30, 150, 14)])
    return elongated | rounded


def make_electrode():
    """Return a volume of pores (0), particles (1) and binder (2)."""
    shape = 48, 64, 64
    solid_phases = np.where(make_smooth_noise(shape, seed=6, iteration_count=2) > 0.9, 2, 1)
    is_pore = make_smooth_noise(shape, seed=5, iteration_count=8) < 0.25
    return np.where(is_pore, 0, solid_phases).astype(np.uint8)


def make_room_map():
    """Return a 4 m by 3 m room, with a partition across two thirds of its depth."""
    occupancy = np.pad(np.full((58, 78), FREE, np.uint8), 1, constant_values=OCCUPIED)
    occupancy[20:, 39:41] = OCCUPIED
    return occupancy


Image.fromarray(make_maze(13, 29)).save("maze.png")
tifffile.imwrite("nuclei.tif", make_nuclei_image())
Image.fromarray(make_nuclei_image() < 2000).save("page.png")
nibabel.save(make_nifti_image(make_ct_scan(), spacing_mm=(0.5, 0.5, 2)), "ct.nii.gz")
np.save("land.npy", (np.indices((60, 80)).prod(axis=0) // 500 % 3 + 1).astype(np.uint8))

cell_image, cell_labels = make_fluorescence_image()
ome_metadata = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5, "axes": "CYX", "Channel": {"Name": ["DAPI", "GFP"]}}
tifffile.imwrite("cells.ome.tif", cell_image, photometric="minisblack", metadata=ome_metadata)
tifffile.imwrite("cell-labels.tif", cell_labels)
tifffile.imwrite("markers.tif", cell_image, photometric="minisblack")
spots = [(22, 27), (29, 33), (20, 34), (28, 52), (72, 82), (78, 89), (60, 150)]
tifffile.imwrite("spots.tif", make_balls(cell_labels.shape, [(*spot, 2) for spot in spots]).astype(np.uint8))
Path("wells").mkdir(exist_ok=True)
for well, well_image in (("a1", cell_image[:, :55]), ("a2", cell_image[:, 55:])):
    for stain, channel in zip(("dapi", "gfp"), well_image, strict=True):
        tifffile.imwrite(f"wells/{well}_{stain}.tif", channel, imagej=True, resolution=(2, 2), metadata={"unit": "um"})
Image.fromarray(make_grains()).save("grains.png")

abdomen_scan, organ_labels = make_abdomen_scan()
nibabel.save(make_nifti_image(abdomen_scan, spacing_mm=(4, 4, 5)), "abdomen.nii.gz")
nibabel.save(make_nifti_image(organ_labels, spacing_mm=(4, 4, 5)), "organs.nii.gz")
for name, lesions in (
    ("reference", [(46, 38, 12, 4), (58, 40, 12, 3), (54, 31, 12, 2)]),
    ("predicted", [(47, 38, 12, 4), (58, 40, 12, 2.5), (52, 46, 12, 2)]),
):
    lesion_mask = make_balls(organ_labels.shape, lesions).astype(np.uint8)
    nibabel.save(make_nifti_image(lesion_mask, spacing_mm=(4, 4, 5)), f"{name}.nii.gz")

georeference = {"crs": "EPSG:32617", "transform": rasterio.Affine(30, 0, 400_000, 0, -30, 3_700_000)}
for name, classes, no_data in (("cover.tif", make_land_cover(), None), ("cover-later.tif", make_later_land_cover(), 0)):
    with rasterio.open(
        name, "w", driver="GTiff", width=120, height=90, count=1, dtype="uint8", nodata=no_data, **georeference
    ) as dataset:
        dataset.write(classes, 1)

imagej_metadata = {"axes": "ZYX", "unit": "um", "spacing": 0.5}
tifffile.imwrite("electrode.tif", make_electrode(), imagej=True, resolution=(2, 2), metadata=imagej_metadata)

Image.fromarray(make_room_map()).save("room.pgm")
Path("room.yaml").write_text(
    "image: room.pgm\nresolution: 0.05\norigin: [-2, -1.5, 0]\nnegate: 0\noccupied_thresh: 0.65\nfree_thresh: 0.196\n"
)
Path("yard.map").write_text("type octile\nheight 3\nwidth 5\nmap\n.....\n..T..\n.....\n")
Path("yard.scen").write_text("version 1\n0 yard.map 5 3 0 1 4 1 4.83\n0 yard.map 5 3 0 0 4 0 4\n")
