"""Invariants of all formats: the library and command line agree, corruption is detected, and inputs are kept."""

import io
import json
import os
import pickle
import tempfile
from pathlib import Path

import nibabel
import nrrd
import numpy as np
import pytest
import rasterio
import tifffile
import zarr
from hypothesis import given, settings
from numpy.testing import assert_array_equal
from PIL import Image
from strategies import RANDOM_GENERATORS, choose

import gridwave as gw
from gridwave.cli import context, inputs
from gridwave.io.formats.text import writing
from gridwave.io.formats.tiff import writing as tiff_writing
from gridwave.io.registry import GRID_SUFFIXES
from gridwave.io.values import pixels
from gridwave.selection import foreground, value_statistics


def write_geotiff(name, mask):
    profile = {"crs": "EPSG:32633", "transform": rasterio.Affine(30, 0, 500, 0, -20, 900), "nodata": 9}
    cells = np.where(~mask & (np.indices(mask.shape).sum(0) % 3 == 0), 9, mask * 41).astype(np.uint8)
    with rasterio.open(
        name, "w", "GTiff", *mask.shape[::-1], 1, dtype="uint8", compress="deflate", **profile
    ) as raster:
        raster.write(cells, 1)


def write_indexed_image(name, mask):
    image = Image.fromarray(np.where(mask, 0, 3).astype(np.uint8))
    image.putpalette([250, 250, 0] + [0, 0, 90] * 3)
    image.save(name)


def format_rows(mask, symbols, separator=""):
    return "".join(separator.join(row) + "\n" for row in np.array(list(symbols))[mask * 1])


def write_ros_map(name, mask):
    Image.fromarray(np.where(mask, 254, 205).astype(np.uint8)).save("map.pgm")
    Path(name).write_text("image: map.pgm\nresolution: 0.5\norigin: [1, 2, 0]\nfree_thresh: 0.25\n")


ESRI_HEADER = "ncols {1}\nnrows {0}\nxllcorner 0\nyllcorner 0\ncellsize 2.5\n"
WRITERS = {
    "a.txt": lambda name, mask: Path(name).write_text(format_rows(mask, "01", " ")),
    "a.json": lambda name, mask: Path(name).write_text(json.dumps([(mask * 2).tolist()])),
    "a.asc": lambda name, mask: Path(name).write_text(ESRI_HEADER.format(*mask.shape) + format_rows(mask, "03", " ")),
    "a.map": lambda name, mask: Path(name).write_text(
        "type octile\nheight {}\nwidth {}\nmap\n".format(*mask.shape) + format_rows(mask, "T.")
    ),
    "a.yaml": write_ros_map,
    "grey.png": lambda name, mask: Image.fromarray(np.where(mask, 240, 20).astype(np.uint8)).save(name),
    "colour.png": lambda name, mask: Image.fromarray(
        np.where(mask[..., None], (250, 250, 0), (0, 0, 90)).astype(np.uint8)
    ).save(name),
    "indexed.png": write_indexed_image,
    "bits.tif": lambda name, mask: Image.fromarray(mask).save(name, compression="group4"),
    "zip.tif": lambda name, mask: tifffile.imwrite(name, mask * np.uint8(255), compression="zlib"),
    "imagej.tif": lambda name, mask: tifffile.imwrite(
        name, mask * np.uint16(9), imagej=True, resolution=(2, 4), metadata={"unit": "um"}
    ),
    "geo.tif": write_geotiff,
    "a.npy": lambda name, mask: np.save(name, mask[None]),
    "a.npz": lambda name, mask: np.savez(name, mask * 0.5),
    "a.nii.gz": lambda name, mask: nibabel.Nifti1Image(
        mask[..., None] * np.uint8(4), np.diag([0.5, 2, 3, 1])
    ).to_filename(name),
    "a.nrrd": lambda name, mask: nrrd.write(name, mask * np.int16(3), {"spacings": [2, 0.25]}),
    "a.zarr": lambda name, mask: zarr.create_array(name, data=mask * np.uint8(3), chunks=(4, 4)),
}
SIZE_THRESHOLDS = (
    (inputs, "MAX_CELLS_IN_MEMORY"),
    (context, "MIN_CELLS_FOR_THREADS"),
    (pixels, "BATCH_PIXEL_COUNT"),
    (foreground, "BATCH_PIXEL_COUNT"),
    (value_statistics, "BATCH_CELL_COUNT"),
    (writing, "BATCH_ROW_COUNT"),
    (writing, "BATCH_CELL_COUNT"),
    (tiff_writing, "MAX_CLASSIC_TIFF_BYTES"),
)


def to_list(values):
    return np.ma.masked_invalid(np.asanyarray(values.compute() if hasattr(values, "compute") else values)).tolist()


@pytest.mark.parametrize("name", WRITERS)
@settings(max_examples=4)
@given(RANDOM_GENERATORS)
def test_library_and_command_line_agree(run, name, rng):
    mask = np.pad(rng.random(rng.integers(4, 9, 2)) < 0.6, 2)  # mostly background, as an image must be
    mask[2, 2:4] = True
    start, goal = (2, 2), tuple(np.argwhere(mask)[-1].tolist())
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tempfile.mkdtemp(dir="."))
        for module, constant in choose(rng, [(), SIZE_THRESHOLDS]):
            patch.setattr(module, constant, 3)
        WRITERS[name](name, mask)
        grid = gw.read(name)

        def run_json(command, key=None):
            content = json.loads(run(f"{command} {name} --json").stdout)
            return content if key is None else np.squeeze(np.array(content[key], object)).tolist()

        def format_point(cell):
            return ",".join(map(str, grid.frame.to_map(cell).tolist() if name == "a.yaml" else cell))

        assert_array_equal(grid.cells(), mask)
        assert run_json("label", "labels") == to_list(gw.label(grid)[0])
        assert run_json("count --by-value", "count") == gw.count(grid, by_value=True)
        table, rows_from_json = gw.measure(grid), run_json("measure")
        assert all(
            [row[column] for row in rows_from_json] == table[column].tolist() for column in set(table) - {"value"}
        )
        assert table["size"].sum() == pytest.approx(mask.sum() * np.prod(grid.spacing or 1))
        assert run_json(f"flood --from {format_point(start)}", "mask") == to_list(gw.flood(grid, start))
        wall = "--wall 0" if grid.kind in ("numbers", "array") else ""
        assert run_json(f"distance {wall} --from {format_point(start)}", "distance") == to_list(
            gw.distance(grid, start)
        )
        path = gw.shortest_path(grid, start, goal)
        assert run_json(f"path {wall} --from {format_point(start)} --to {format_point(goal)}", "length") == (
            path and path.length
        )
        suffixes = [".tif", ".npy", ".png"] if grid.kind == "picture" else [".tif", ".npy"]
        suffix = ".txt" if name == "a.map" else choose(rng, suffixes)
        for command, result in (("keep --min-cells 2", gw.keep(grid, 2)), ("fill-holes", gw.fill_holes(grid))):
            run(f"{command} {name} -o cli{suffix}")
            gw.write(f"library{suffix}", grid.with_values(result))
            assert name == "a.map" or Path(f"cli{suffix}").read_bytes() == Path(f"library{suffix}").read_bytes()
        assert gw.count(pickle.loads(pickle.dumps(grid))) == len(rows_from_json)


@pytest.mark.parametrize("name", ["grey.png", "a.npz", "a.nii.gz", "a.nrrd", "zip.tif", "geo.tif"])
def test_bit_flip_is_detected_or_leaves_values_unchanged(run, name):
    WRITERS[name](name, np.random.default_rng(0).random((100, 100)) < 0.3)
    content, values = Path(name).read_bytes(), gw.read(name).values
    error_count = 0
    for offset in range(len(content) // 2, len(content) - 150, len(content) // 60):
        Path(name).write_bytes(content[:offset] + bytes([content[offset] ^ 4]) + content[offset + 1 :])
        try:
            assert_array_equal(gw.read(name).values, values)
        except gw.GridError as error:
            assert "damaged" in str(error)
            error_count += 1
    assert error_count > 10


@pytest.mark.parametrize("name", WRITERS)
def test_write_never_overwrites_source_files(run, name):
    WRITERS[name](name, np.eye(5, dtype=bool))
    with pytest.raises(gw.GridError, match="is an input"):
        gw.write(name, gw.read(name).with_values(np.ones((5, 5))))


def test_output_never_overwrites_a_file_read_by_an_option(run):
    Image.fromarray(np.full((3, 3), 254, np.uint8)).save("map.png")
    Path("map.yaml").write_text("image: map.png\nresolution: 1\norigin: [0, 0, 0]\nfree_thresh: 0.2\n")
    for option in ("--picture", "-o"):
        assert "is an input" in run(f"path --cost map.yaml {option} map.png", "S..\n...\n..G", status=2).stderr
    assert Image.open("map.png").size == (3, 3)


@pytest.mark.parametrize("shape", [(1,) * 62 + (3, 4), (2,) * 9 + (1,) * 55, (1,) * 64, (1,) * 63 + (0,), (0,) * 64])
@pytest.mark.parametrize("command", ["count", "measure", "label", "keep", "fill-holes", "flood", "distance", "path"])
def test_64_axes_give_result_or_error(run, shape, command):
    from click.testing import CliRunner

    from gridwave.cli.app import app

    np.save("64d.npy", np.ones(shape, bool))
    origin = ",".join("0" * 64)
    endpoint_options = {
        "flood": ["--from", origin],
        "distance": ["--from", origin],
        "path": ["--from", origin, "--to", origin],
    }
    outputs = ["--json", "--show", "--picture p.png", "--chunks 2", *(f"-o out{suffix}" for suffix in GRID_SUFFIXES)]
    for output in outputs if command in ("label", "path") else outputs[:4]:
        arguments = [command, "64d.npy", *endpoint_options.get(command, []), *output.split()]
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert result.exit_code == 0 or "Error: " in result.stderr
        assert result.exit_code == 0 or output != "--json" or 0 in shape


@pytest.mark.parametrize(
    ("name", "content", "expected_text"),
    [
        ("a.dcm", b"", "DICOM"),
        ("IM0001", bytes(128) + b"DICM", "dcm2niix"),
        ("a.mha", b"ObjectType = Image\n", "MHA"),
        ("a.czi", b"", "bfconvert"),
        ("a.data", b"\x89HDF\r\n\x1a\n", "HDF5"),
        ("a.npy", pickle.dumps([1]), "pickled"),
    ],
)
def test_unsupported_formats_are_identified(run, name, content, expected_text):
    Path(name).write_bytes(content)
    assert expected_text in run(["count", name], status=2).stderr


@settings(max_examples=60)
@given(RANDOM_GENERATORS)
def test_streamed_json_matches_json_dumps(rng):
    shape = rng.integers(0, 5, rng.integers(1, 4))
    cells = rng.choice([0, 1, -3, 0.25, 1e15, 1e22, np.inf, np.nan], shape)
    cells = choose(rng, [cells, cells.astype(np.float32), rng.integers(-9, 9, shape), cells > 0])
    cells = choose(rng, [cells, np.ma.masked_array(cells, rng.random(shape) < 0.3)])
    table = {"a": cells.ravel(), 'b"': np.arange(cells.size).astype(str)}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(writing, "BATCH_ROW_COUNT", choose(rng, [2, 99]))
        patch.setattr(writing, "BATCH_CELL_COUNT", choose(rng, [3, 99]))
        writing.write_json(stream := io.StringIO(), {"n": (1, 2), "grid": cells, "rows": writing.JsonRows(table)})
    expected_rows = [{"a": a, 'b"': b} for a, b in zip(to_list(cells.ravel()), table['b"'].tolist(), strict=True)]
    assert stream.getvalue() == json.dumps({"n": [1, 2], "grid": to_list(cells), "rows": expected_rows}) + "\n"


def test_write_accepts_arrays_and_tables(run):
    gw.write("a.tif", [[0, 2], [2, 2]])
    gw.write("a.csv", gw.measure(gw.read("a.tif")))
    assert Path("a.csv").read_text().startswith("label,value,cells,size,on_border,")
    with pytest.raises(gw.GridError, match="values are 1×3"):
        gw.read("a.tif").with_values([[1, 2, 3]])
    assert sorted(os.listdir()) == ["a.csv", "a.tif"]
