"""GDAL formats: detection, truncation, georeferencing of output, and sidecar files."""

import gzip
import os
import stat
from pathlib import Path

import numpy as np
import pyogrio.raw
import pytest
import rasterio
from numpy.testing import assert_array_equal
from PIL import Image
from rasterio.control import GroundControlPoint
from rasterio.crs import CRS

import gridwave as gw

pytestmark = [
    pytest.mark.usefixtures("run"),
    pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning"),
]

TRANSFORM = rasterio.Affine(30, 0, 500_000, 0, -30, 4_100_000)
WORLD_FILE = "30\n0\n0\n-30\n500015\n4099985\n"
VALUES = np.random.default_rng(0).integers(1, 200, (70, 90), np.uint8)
GRASS_HEADER = "north: 60\nsouth: 0\neast: 90\nwest: 0\nrows: 2\ncols: 3\n"
DRIVERS = {
    "a.dat": "ENVI",
    "a.raw": "ENVI",
    "a": "ENVI",
    "a.bsq": "ENVI",
    "a.bil": "EHdr",
    "a.sdat": "SAGA",
    "a.rst": "RST",
    "a.img": "HFA",
    "a.jp2": "JP2OpenJPEG",
    "a.gpkg": "GPKG",
    "a.geotiff": "GTiff",
    "a.png": "PNG",
    "a.jpg": "JPEG",
    "a.bmp": "BMP",
    "a.gif": "GIF",
}


def write_raster(path, values=VALUES, tags=None, **options):
    options = {"driver": "GTiff", "crs": "EPSG:32633", "transform": TRANSFORM} | options
    height, width = values.shape
    with rasterio.open(path, "w", width=width, height=height, count=1, dtype=values.dtype, **options) as raster:
        raster.update_tags(**tags or {})
        raster.write(values, 1)


def truncate_file(path, fraction):
    os.truncate(path, int(os.path.getsize(path) * fraction))


def assert_matches_gdal(path):
    grid = gw.read(path)
    with rasterio.open(path) as raster:
        assert grid.values.tolist() == raster.read(1, masked=True).tolist()
        assert tuple(grid.frame.to_map((1, 2))) == raster.xy(1, 2)
    assert grid.spacing == (30, 30)


@pytest.mark.parametrize(("path", "driver"), [*DRIVERS.items(), ("a.xyz", "XYZ")])
def test_raster_matches_gdal(path, driver):
    write_raster(path, driver=driver)
    assert_matches_gdal(path)


@pytest.mark.parametrize("fraction", [0.5, 0.99])
@pytest.mark.parametrize(("path", "driver"), DRIVERS.items())
def test_truncated_raster_is_rejected(path, driver, fraction):
    write_raster(path, driver=driver)
    truncate_file(path, 0.5 if driver == "HFA" else fraction)  # HFA ends with optional metadata
    with pytest.raises(gw.GridError, match="truncated"):
        gw.read(path)


@pytest.mark.parametrize(
    "suffix", [".npy", ".nii", ".nii.gz", ".nrrd", ".tif", ".png", ".jpg", ".bmp", ".gif", ".webp"]
)
@pytest.mark.parametrize("fraction", [0.5, 0.95])
def test_truncated_file_without_georeferencing_is_rejected(suffix, fraction):
    path = f"a{suffix}"
    if suffix in Image.registered_extensions():
        Image.fromarray(VALUES).save(path)
    else:
        gw.write(path, VALUES)
    truncate_file(path, fraction)
    with pytest.raises(gw.GridError, match="truncated"):
        gw.read(path)


def test_envi_size_check_includes_header_offset_and_compression():
    write_raster("a.dat", driver="ENVI")
    header = Path("a.hdr").read_text()
    Path("a.hdr").write_text(header.replace("header offset = 0", "header offset = 8"))
    with pytest.raises(gw.GridError, match="truncated"):
        gw.read("a.dat")
    Path("a.hdr").write_text(header + "file compression = 1\n")
    Path("a.dat").write_bytes(gzip.compress((VALUES // 100).tobytes()))
    assert_array_equal(gw.read("a.dat").values, VALUES // 100)
    with pytest.raises(gw.GridError, match="ENVI header"):
        gw.read("a.hdr")


def test_dat_without_envi_header_is_text():
    write_raster("a.bsq", driver="ENVI")
    for path in ("b.dat", "a.txt"):
        Path(path).write_text("1 0\n0 1\n")
        assert gw.read(path).values.tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize("path", ["a.asc", "a.txt", "a.grass", "a.dem", "a"])
def test_grass_ascii_is_detected_by_signature(path):
    Path(path).write_text(GRASS_HEADER + "null: -9999\n1 -9999 0\n3 4 5\n")
    assert_matches_gdal(path)
    assert gw.read(path).values.tolist() == [[1, None, 0], [3, 4, 5]]


@pytest.mark.parametrize("header", [GRASS_HEADER, GRASS_HEADER + "null: *\n", "\ufeff" + GRASS_HEADER])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("value", [5, 5.5])
def test_grass_asterisk_is_missing(header, newline, value):
    Path("a.asc").write_text(f"{header}* 1 0\n3 * {value}\n", "utf-8", newline=newline)
    assert gw.read("a.asc").values.tolist() == [[None, 1, 0], [3, None, value]]


def test_grass_with_asterisk_keeps_crs_of_prj_file():
    crs = rasterio.crs.CRS.from_epsg(32633)
    Path("a.asc").write_text(f"{GRASS_HEADER}* 1 0\n3 4 5\n")
    Path("a.prj").write_text(crs.to_wkt(version="WKT1_ESRI"))
    assert gw.read("a.asc").frame.crs == crs


def test_grass_sexagesimal_bounds_are_rejected():
    Path("a.asc").write_text(GRASS_HEADER.replace("60", "45:30N") + "1 1 0\n3 4 5\n")
    with pytest.raises(gw.GridError, match="minutes"):
        gw.read("a.asc")


@pytest.mark.parametrize(
    ("path", "world_file"),
    [("a.bmp", "a.bpw"), ("a.bmp", "a.bmpw"), ("a.gif", "a.gfw"), ("a.pgm", "a.wld"), ("a.webp", "a.wld")],
)
def test_world_file_georeferences_image(path, world_file):
    Image.fromarray(VALUES).save(path, lossless=True)
    Path(world_file).write_text(WORLD_FILE)
    assert_matches_gdal(path)


def test_tiff_mask_after_overview_is_applied():
    write_raster("a.tif", crs=None, transform=None)
    with rasterio.open("a.tif", "r+") as raster:
        raster.build_overviews([2])
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=True), rasterio.open("a.tif", "r+") as raster:
        raster.write_mask(VALUES > 50)
    assert_array_equal(np.ma.getmaskarray(gw.read("a.tif").values), VALUES <= 50)


def test_array_selects_geopackage_raster(run):
    for table, value in (("cost", 2), ("height", 7)):
        values = np.full((2, 3), value, np.float32)
        write_raster("a.gpkg", values, driver="GPKG", RASTER_TABLE=table, APPEND_SUBDATASET="YES")
    assert "cost, height" in run("count a.gpkg", status=2).stderr
    assert run("count a.gpkg --array height --of 7").stdout == "1\n"
    assert_array_equal(gw.read("a.gpkg", array="cost").values, np.full((2, 3), 2))


@pytest.mark.parametrize("path", ["a.gpkg", "a.shp", "a.fgb"])
def test_vector_dataset_is_rejected_by_name(path):
    point = np.array([b"\1\1\0\0\0" + bytes(16)], object)
    pyogrio.raw.write(path, point, [], [], geometry_type="Point", crs="EPSG:32633")
    with pytest.raises(gw.GridError, match=r"vector.*gdal_rasterize"):
        gw.read(path)


@pytest.mark.parametrize("crs", ["EPSG:32633", "EPSG:4326", None])
@pytest.mark.parametrize("options", ["", "--mask"])
def test_png_output_keeps_georeferencing(run, crs, options):
    transform = rasterio.Affine(0.25, 0.125, 10, 0.0625, -0.5, 50)
    write_raster("a.png", driver="PNG", crs=crs, transform=transform)
    run(f"keep a.png --threshold 100 {options} -o kept.png")
    with rasterio.open("kept.png") as raster:
        assert (raster.transform, raster.crs) == (transform, crs)
    gw.read("kept.png").align_to(gw.read("a.png"))
    assert run("count kept.png --threshold 100" if not options else "count kept.png").stdout == (
        run("count a.png --threshold 100").stdout
    )


def test_png_output_keeps_no_data_value():
    write_raster("a.tif", nodata=7)
    gw.write("a.png", gw.read("a.tif"))
    assert_array_equal(gw.read("a.png").values.mask, VALUES == 7)


@pytest.mark.parametrize("output_path", ["out.tif", "out.png"])
@pytest.mark.parametrize("raster_type", ["Area", "Point"])
@pytest.mark.parametrize("crs", [CRS.from_epsg(32633), CRS()])
def test_ground_control_points_are_unchanged(run, output_path, raster_type, crs):
    def read_control_points(path):
        with rasterio.open(path) as raster:
            return [(point.row, point.col, point.x, point.y) for point in raster.gcps[0]], raster.gcps[1] or None

    points = [GroundControlPoint(*point) for point in ((0, 0, 10, 90), (70, 0, 12, 20), (0, 90, 99, 91))]
    write_raster("a.tif", tags={"AREA_OR_POINT": raster_type}, transform=None, gcps=points, crs=crs)
    run(f"keep a.tif --threshold 100 -o {output_path}")
    run(f"label {output_path} --threshold 100 -o labels.tif")
    assert len(read_control_points("a.tif")[0]) == 3
    assert read_control_points(output_path) == read_control_points("labels.tif") == read_control_points("a.tif")


@pytest.mark.parametrize("output_exists", [False, True])
@pytest.mark.parametrize(
    ("path", "world_file"),
    [("old.tif", "old.tfw"), ("old.tif", "old.TFW"), ("old.tiff", "old.wld"), ("old.png", "old.pgw")],
)
def test_stale_sidecars_are_removed(path, world_file, output_exists):
    if output_exists:
        Image.fromarray(VALUES).save(path)
    Path(world_file).write_text(WORLD_FILE)
    Path(f"{path}.aux.xml").write_text("<PAMDataset><GeoTransform>0,9,0,0,0,-9</GeoTransform></PAMDataset>")
    gw.write(path, VALUES)
    assert os.listdir() == [path]


@pytest.mark.parametrize(
    ("path", "other_dataset", "sidecar"),
    [
        ("a.asc", "a.shp", "a.prj"),
        ("a.tif", "a.tiff", "a.tfw"),
        ("a.tif", "a.jpg", "a.wld"),
        ("a.tif", "a.png", "a.pgw"),
    ],
)
def test_shared_sidecar_is_kept(path, other_dataset, sidecar):
    for name in (path, other_dataset, sidecar):
        Path(name).write_text("original")
    gw.write(path, VALUES)
    assert Path(sidecar).read_text() == "original"


def test_prj_is_replaced_only_if_not_shared():
    write_raster("a.tif")
    write_raster("roads.asc", driver="AAIGrid", crs="EPSG:32634")
    Path("roads.shp").touch()
    with pytest.raises(gw.GridError, match=r"roads\.prj"):
        gw.write("roads.asc", gw.read("a.tif"))
    assert gw.read("roads.asc").frame.crs.to_epsg() == 32634
    os.rename("roads.shp", "roads.tif")
    gw.write("roads.asc", gw.read("a.tif"))
    assert gw.read("roads.asc").frame.crs.to_epsg() == 32633
    gw.write("roads.asc", VALUES)
    assert not os.path.exists("roads.prj")


@pytest.mark.parametrize("offset", [(0.9, 0), (0, -0.9), (0.5, 0.5), (0.05, 0)])
def test_raster_misaligned_by_a_fraction_of_a_cell_is_rejected(run, offset):
    write_raster("a.tif")
    write_raster("cost.tif", transform=TRANSFORM @ rasterio.Affine.translation(*offset))
    assert "cost.tif" in run("path a.tif --wall 0 --cost cost.tif --from 0,0 --to 0,2", status=2).stderr


@pytest.mark.skipif(os.name == "nt", reason="Windows has no POSIX permission bits")
@pytest.mark.parametrize("mode", [0o600, 0o664])
@pytest.mark.parametrize("path", ["a.tif", "a.csv"])
def test_replaced_file_keeps_permissions(path, mode):
    Path(path).touch()
    os.chmod(path, mode)
    gw.write(path, VALUES)
    assert stat.S_IMODE(os.stat(path).st_mode) == mode
    assert_array_equal(gw.read(path).values, VALUES)
