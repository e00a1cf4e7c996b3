"""The tutorials' workflows on real files, against SciPy, scikit-image and GDAL."""

import shutil

import nibabel
import numpy as np
import pandas as pd
import pyogrio
import pytest
import rasterio
import shapely
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from rasterio import features
from scipy import ndimage
from skimage.measure import regionprops_table
from skimage.segmentation import expand_labels


@pytest.fixture
def nuclei(run, data):
    """The image as two channels with pixels of 0.5 µm, and its published labels."""
    stain = tifffile.imread(data / "regions/dsb2018_nuclei_image.tif")
    image = np.stack([stain, stain.T], axis=-1)
    described = {"axes": "CYX", "PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5, "Channel": {"Name": ["DAPI", "GFP"]}}
    tifffile.imwrite("cells.ome.tif", np.moveaxis(image, -1, 0), photometric="minisblack", metadata=described)
    return image, tifffile.imread(shutil.copyfile(data / "regions/dsb2018_nuclei_mask.tif", "published.tif"))


def compute_f1_score(found, truth):
    """At an overlap of more than half, where a region can match only one other."""
    shared = pd.crosstab(found.ravel(), truth.ravel()).to_numpy()
    overlap = (shared / (shared.sum(0) + shared.sum(1)[:, None] - shared))[1:, 1:]
    return 2 * np.count_nonzero(overlap > 0.5) / sum(overlap.shape)


def test_nuclei(run, nuclei):
    image, truth = nuclei
    run("fill-holes cells.ome.tif --channel DAPI --threshold otsu --mask -o filled.tif")
    run("keep filled.tif --min-cells 30 -o mask.tif")
    assert run("count mask.tif").stdout == "84\n"
    run("split mask.tif -o all.tif")
    pieces = tifffile.imread("all.tif")
    assert compute_f1_score(pieces, truth) >= 0.67

    run("measure mask.tif --split --min-size 10 --no-on-border --shape --intensity cells.ome.tif -o out.csv")
    table = pd.read_csv("out.csv")
    is_dropped = np.bincount(pieces.ravel()) < 40
    is_dropped[np.concatenate([pieces[0], pieces[-1], pieces[:, 0], pieces[:, -1]])] = True
    names = {"label": "label", "size": "area", "perimeter": "perimeter_crofton", "major": "axis_major_length"}
    property_names = [*names.values(), "intensity_mean"]
    peer = regionprops_table(pieces * ~is_dropped[pieces], image, property_names, spacing=(0.5, 0.5))
    for ours, theirs in (names | {"DAPI_mean": "intensity_mean-0", "GFP_mean": "intensity_mean-1"}).items():
        assert_allclose(table[ours], peer[theirs])


def test_a_label_image(run, nuclei):
    image, labels = nuclei
    run("grow published.tif --limit 2 --spacing 0.5 --ring -o rings.tif")
    run("measure rings.tif --labelled --intensity cells.ome.tif -o rings.csv")
    run("measure published.tif --labelled --intensity cells.ome.tif -o nuclei.csv")
    rings, ids = tifffile.imread("rings.tif"), np.unique(labels)[1:]
    assert len(ids) == 125
    expected = expand_labels(labels, 4) * (labels == 0)
    assert_array_equal(rings > 0, expected > 0)
    for number in np.unique(rings[rings != expected]):  # scikit-image breaks ties in its own way
        differs = (rings == number) & (expected != number)
        nearest = ndimage.distance_transform_edt(labels == 0)
        assert_array_equal(ndimage.distance_transform_edt(labels != number)[differs], nearest[differs])
    for name, regions in (("nuclei.csv", labels), ("rings.csv", rings)):
        table = pd.read_csv(name)
        assert_array_equal(table["label"], ids)
        assert_allclose(table["GFP_mean"], ndimage.mean(image[..., 1], regions, ids))


def test_ct(run, data):
    organs = nibabel.load(shutil.copyfile(data / "regions/ct_organs.nii.gz", "organs.nii.gz"))
    scan = nibabel.load(shutil.copyfile(data / "regions/ct.nii.gz", "whole.nii.gz")).slicer[:, :, : organs.shape[2]]
    run("measure organs.nii.gz --labelled --intensity whole.nii.gz -o out.csv")
    table, labels, density = pd.read_csv("out.csv"), np.asarray(organs.dataobj), scan.get_fdata()
    ids, voxels = (column[1:] for column in np.unique(labels, return_counts=True))
    assert_array_equal(table[["label", "size"]].T, [ids, voxels * 27])
    assert_allclose(table["mean"], ndimage.mean(density, labels, ids))
    assert_allclose(table["std"], [density[labels == number].std() for number in ids])
    centres = nibabel.affines.apply_affine(organs.affine, ndimage.center_of_mass(labels > 0, labels, ids))
    assert_allclose(table[["x", "y", "z"]], centres)


def test_land_cover(run, data):
    classes, transform = (
        np.load(data / "regions/augusta_nlcd.npy"),
        rasterio.Affine(30, 0, 1_249_665, 0, -30, 1_260_015),
    )
    with rasterio.open("cover.tif", "w", "GTiff", *classes.shape[::-1], 1, "EPSG:5070", transform, "uint8") as file:
        file.write(classes, 1)
    run("measure cover.tif --labelled --shape -o classes.csv")
    table = pd.read_csv("classes.csv")
    masks = [np.pad(classes == value, 1) for value in np.unique(classes)]
    assert table["size"].tolist() == [900 * mask.sum() for mask in masks]
    assert table["edge"].tolist() == [30 * sum(np.diff(mask, axis=k).sum() for k in (0, 1)) for mask in masks]

    run("sieve cover.tif --min-cells 11 -o clean.tif")
    with rasterio.open("clean.tif") as file:
        clean = file.read(1)
    assert_array_equal(clean, features.sieve(classes, 11))

    run("outlines clean.tif --by-value --shape -o patches.geojson")
    about, _, shapes, columns = pyogrio.raw.read("patches.geojson", columns=["value", "size", "edge"])
    shapes, (values, sizes, edges) = shapely.from_wkb(shapes), columns
    assert about["crs"] == "EPSG:5070" and shapely.is_valid(shapes).all()
    assert_array_equal([shapely.area(shapes), shapely.length(shapes)], [sizes, edges])
    assert len(shapes) == len(list(features.shapes(clean)))
    assert_array_equal(features.rasterize(zip(shapes, values, strict=True), clean.shape, transform=transform), clean)


def test_electrode(run, data):
    """On an eighth of the sample, which is enough for SciPy's time."""
    phases = tifffile.imread(data / "regions/electrode.tiff")[:128, :128, :128]
    voxels = {"axes": "ZYX", "unit": "um", "spacing": 0.5}
    tifffile.imwrite("sample.tif", phases, imagej=True, resolution=(2, 2), metadata=voxels)
    for phase in (170, 85, 0):
        labels = ndimage.label(phases == phase)[0]
        spanning = np.setdiff1d(np.intersect1d(labels[0], labels[-1]), 0)
        assert run(f"count sample.tif --of {phase} --spanning 0").stdout == f"{len(spanning)}\n"
    run("clearance sample.tif --of 0 -o radii.tif")
    radii = ndimage.distance_transform_edt(phases == 0, 0.5)
    assert_allclose(tifffile.imread("radii.tif"), radii, rtol=1e-6)
    run("measure sample.tif --of 0 --spanning 0 --shape --intensity radii.tif -o out.csv")
    ((_, pores),) = pd.read_csv("out.csv").iterrows()
    mask = np.pad(labels == spanning[0], 1)
    assert (pores["label"], pores["size"]) == (spanning[0], mask.sum() / 8)
    assert pores["edge"] == sum(np.diff(mask, axis=k).sum() for k in range(3)) / 4
    assert pores["max"] == pytest.approx(radii[labels == spanning[0]].max())
    assert 0.55 < pores["perimeter"] / pores["edge"] < 0.75  # two thirds, for surfaces that face every way
