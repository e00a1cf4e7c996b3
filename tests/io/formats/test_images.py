"""Every encoding of an image or a volume gives the same result as the reference array."""

import struct
import zlib
from pathlib import Path

import imagecodecs
import nibabel
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image, ImageOps

import gridwave as gw

MASK = np.random.default_rng(1).random((24, 40)) < 0.3
GREY_LEVELS = MASK * np.uint8(255)
VOLUME = np.random.default_rng(2).random((5, 6, 7)) < 0.3


def make_palette_image(indices, colours, **info):
    image = Image.fromarray(indices.astype(np.uint8))
    image.putpalette(colours)
    image.info.update(info)
    return image


def make_rgba_image(colour, opaque_mask):
    return Image.fromarray(np.dstack([np.full(MASK.shape, colour, np.uint8)] * 3 + [opaque_mask * np.uint8(255)]))


WRITERS = {
    "grey.png": lambda name: Image.fromarray(GREY_LEVELS).save(name),
    "UPPER.PNG": lambda name: Image.fromarray(GREY_LEVELS).save(name),
    "one-bit.png": lambda name: Image.fromarray(MASK).save(name),
    "one-bit.pbm": lambda name: Image.fromarray(MASK).save(name),
    "one-bit.bmp": lambda name: Image.fromarray(MASK).save(name),
    "grey.gif": lambda name: Image.fromarray(GREY_LEVELS).save(name),
    "zero-one.pgm": lambda name: Image.fromarray(MASK.astype(np.uint8)).save(name),
    "rgb.png": lambda name: Image.fromarray(np.dstack([GREY_LEVELS] * 3)).save(name),
    "yellow-on-blue.png": lambda name: Image.fromarray(np.dstack([GREY_LEVELS, GREY_LEVELS, ~GREY_LEVELS])).save(name),
    "16-bit.png": lambda name: Image.fromarray(np.where(MASK, 40_000, 300).astype(np.uint16)).save(name),
    "16-bit.pgm": lambda name: Image.fromarray(np.where(MASK, 40_000, 300).astype(np.uint16)).save(name),
    "palette.png": lambda name: make_palette_image(~MASK, [255, 255, 255, 0, 0, 0]).save(name),
    "palette-transparent.png": lambda name: make_palette_image(MASK, [0] * 6, transparency=1).save(name),
    "palette-transparent.gif": lambda name: make_palette_image(MASK, [0, 0, 0, 9, 9, 9], transparency=1).save(name),
    "palette-white-shapes.png": lambda name: make_palette_image(MASK, [0, 0, 0, 255, 255, 255], transparency=0).save(
        name
    ),
    "black-on-transparent.png": lambda name: make_rgba_image(0, ~MASK).save(name),
    "white-on-transparent.png": lambda name: make_rgba_image(255, MASK).save(name),
    "grey-alpha.png": lambda name: make_rgba_image(0, ~MASK).convert("LA").save(name),
    "g4.tif": lambda name: Image.fromarray(MASK).save(name, compression="group4"),
    "lzw.tif": lambda name: Image.fromarray(GREY_LEVELS).save(name, compression="tiff_lzw"),
    "palette.tif": lambda name: make_palette_image(~MASK, [255, 255, 255, 0, 0, 0]).save(name),
    "rgba.tif": lambda name: make_rgba_image(0, ~MASK).save(name),
    "planar.tif": lambda name: tifffile.imwrite(
        name, np.stack([GREY_LEVELS] * 3), photometric="rgb", planarconfig="separate", metadata=None
    ),
    "min-is-white-bits.tif": lambda name: tifffile.imwrite(name, ~MASK, photometric="miniswhite"),
    "big-endian.tif": lambda name: tifffile.imwrite(name, MASK * np.uint16(999), byteorder=">"),
    "float.tif": lambda name: tifffile.imwrite(name, MASK * np.float32(0.5)),
    "array.npy": lambda name: np.save(name, np.asfortranarray(MASK * 7).astype(">i2")),
    "array.npz": lambda name: np.savez_compressed(name, mask=MASK),
    "2d.nii": lambda name: nibabel.Nifti1Image(GREY_LEVELS, np.eye(4)).to_filename(name),
}


@pytest.mark.parametrize("name", WRITERS)
def test_encoding_matches_reference_array(tmp_path, name):
    WRITERS[name](tmp_path / name)
    source = gw.read(tmp_path / name)
    assert_array_equal(source.cells(), MASK)
    assert_array_equal(source.cells("dark"), ~MASK)
    assert_array_equal(source.maze("dark").open_cells, MASK)


@pytest.mark.parametrize("name", WRITERS)
def test_truncated_files_are_rejected(run, name):
    WRITERS[name](name)
    Path(name).write_bytes(Path(name).read_bytes()[: Path(name).stat().st_size * 6 // 10])
    assert "truncated" in run(["count", name], status=2).stderr


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("name", ["rotated.png", "rotated.jpg", "rotated.tif"])
def test_exif_orientation_is_applied(tmp_path, name, orientation):
    image = Image.fromarray(GREY_LEVELS)
    image.getexif()[0x0112] = orientation
    if name.endswith("tif"):
        tifffile.imwrite(tmp_path / name, GREY_LEVELS, extratags=[(274, "H", 1, orientation, True)])
    else:
        image.save(tmp_path / name, exif=image.getexif(), quality=100)
    assert_array_equal(gw.read(tmp_path / name).cells(threshold=127), np.asarray(ImageOps.exif_transpose(image)) > 0)


@pytest.mark.parametrize("name", ["packed.png", "opaque.png", "translucent.png", "planar.tif"])
def test_luminance_matches_pillow(tmp_path, name):
    pixels = np.random.default_rng(3).integers(0, 256, (257, 259, 4), np.uint8)
    if name != "translucent.png":
        pixels[..., 3] = 255
    image = Image.fromarray(pixels)
    if name == "planar.tif":
        tifffile.imwrite(
            tmp_path / name, pixels.transpose(2, 0, 1)[:3], photometric="rgb", planarconfig="separate", metadata=None
        )
    else:
        image.convert("RGB" if name == "packed.png" else "RGBA").save(tmp_path / name)
    composite = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image)
    source = gw.read(tmp_path / name)
    assert_array_equal(source.values, np.asarray(composite.convert("L")))
    assert_array_equal(source.colours, np.asarray(composite)[..., :3])


def test_colours_of_equal_luminance_in_different_batches_are_distinguished(run):
    pixels = np.zeros((400, 400, 3), np.uint8)
    pixels[0, 0], pixels[-1, -1] = (255, 0, 0), (0, 130, 0)
    Image.fromarray(pixels).save("colours.png")
    assert "--by-value" in run("count colours.png", status=2).stderr


def write_pages(name, volume):
    for page in volume:
        tifffile.imwrite(name, page, append=True)


def write_with_pillow(name, volume):
    first, *other_pages = map(Image.fromarray, volume)
    first.save(name, save_all=True, append_images=other_pages)


@pytest.mark.parametrize(
    "write",
    [
        tifffile.imwrite,
        write_pages,
        write_with_pillow,
        lambda path, volume: tifffile.imwrite(path, volume, imagej=True, metadata={"axes": "ZYX"}),
    ],
)
def test_stacks_are_volumes_and_truncated_stacks_are_rejected(tmp_path, write):
    path = tmp_path / "stack.tif"
    write(path, ~VOLUME * np.uint8(9))
    assert_array_equal(gw.read(path).cells(), ~VOLUME)
    content = path.read_bytes()
    for fraction in (0.3, 0.5, 0.8):
        path.write_bytes(content[: int(len(content) * fraction)])
        try:
            assert_array_equal(gw.read(path).cells(), ~VOLUME)  # ImageJ's later tags are not needed
        except gw.GridError as error:
            assert "truncated" in str(error)


def test_ambiguous_images_are_rejected(run):
    Image.fromarray(~GREY_LEVELS).save("page.png")
    assert "--of dark" in run("count page.png", status=2).stderr
    Image.fromarray(np.arange(12, dtype=np.uint8).reshape(3, 4)).save("grey.png")
    assert "--threshold" in run("count grey.png --of dark", status=2).stderr
    np.save("ones-and-twos.npy", MASK + 1)
    assert "--of VALUES" in run("count ones-and-twos.npy", status=2).stderr
    np.savez("two.npz", a=MASK, b=np.eye(3))
    assert "--array" in run("count two.npz", status=2).stderr
    assert run("count two.npz --array b").stdout == "3\n"
    tifffile.imwrite("bands.tif", np.zeros((4, 4, 5), np.uint8), planarconfig="contig", photometric="minisblack")
    assert "5 channels" in run("count bands.tif", status=2).stderr


def test_by_value_distinguishes_colours_and_indices_of_equal_luminance(run):
    Image.fromarray(np.array([[[255, 0, 0], [0, 130, 0], [0, 130, 0]]], np.uint8)).save("colours.png")
    assert run("count colours.png --by-value").stdout == "2\n"
    assert run("count colours.png --of '#008200'").stdout == "1\n"
    assert "--by-value" in run("count colours.png", status=2).stderr
    make_palette_image(np.array([[1, 2, 2, 0]]), [0] * 9).save("classes.png")
    run("keep classes.png --by-value --min-cells 2 -o kept.png")
    assert (Image.open("kept.png").mode, np.asarray(Image.open("kept.png")).tolist()) == ("P", [[0, 2, 2, 0]])
    run("keep colours.png --by-value --min-cells 2 -o kept.png")
    assert np.asarray(Image.open("kept.png")).tolist() == [[[0, 0, 0], [0, 130, 0], [0, 130, 0]]]


def test_geotiff_no_data_is_masked_and_tags_are_preserved(run):
    tags = [(33550, "d", 3, (30.0, 30.0, 0.0), True), (42113, "s", 0, "-9999", True)]
    tifffile.imwrite("land.tif", np.array([[4, -9999, 4, 4, 0]], np.int16), extratags=tags)
    assert run("count land.tif").stdout == "2\n"
    assert run("count land.tif --by-value --background none").stdout == "3\n"
    run("keep land.tif --largest 1 -o kept.tif")
    with tifffile.TiffFile("kept.tif") as tiff:
        assert tiff.asarray().tolist() == [[0, -9999, 4, 4, 0]]
        assert [tiff.pages[0].tags.valueof(code) for code, *_ in tags] == [tag[3] for tag in tags]


def test_nifti_spacing_is_used_and_affine_is_preserved(run):
    affine = np.array([[0, -0.7, 0, 5], [2, 0, 0, -3], [0, 0, 1, 9], [0, 0, 0, 1]])
    nibabel.Nifti1Image(np.ones((2, 3, 4, 1), np.uint8), affine).to_filename("box.nii.gz")
    assert gw.read("box.nii.gz").spacing == (2, 0.7, 1)
    assert run("path box.nii.gz --wall 0 --from 0,0,0 --to 1,2,3").stdout == "6.400000\n"
    run("label box.nii.gz -o labels.nii.gz")
    assert_array_equal(nibabel.load("labels.nii.gz").affine, nibabel.load("box.nii.gz").affine)
    assert_array_equal(np.asarray(nibabel.load("labels.nii.gz").dataobj), np.ones((2, 3, 4, 1), np.int32), strict=True)


def make_png_with_declared_size(width, height):
    def make_chunk(name, content):
        return struct.pack(">I", len(content)) + name + content + struct.pack(">I", zlib.crc32(name + content))

    header = make_chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 1, 0, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + make_chunk(b"IDAT", zlib.compress(b"\0" * 9)) + make_chunk(b"IEND", b"")


def test_oversized_headers_are_rejected_before_decoding(run):
    Path("huge.png").write_bytes(make_png_with_declared_size(400_000, 400_000))
    Path("huge.pgm").write_bytes(b"P5 400000 400000 255\n")
    Path("huge.3dmap").write_text("voxel 9000 9000 9000\n")
    tifffile.imwrite("huge.tif", GREY_LEVELS, metadata=None)
    with tifffile.TiffFile("huge.tif", mode="r+") as tiff:
        for tag in ("ImageWidth", "ImageLength", "RowsPerStrip"):
            tiff.pages[0].tags[tag].overwrite(400_000, dtype="I")
    header = nibabel.Nifti1Header()
    header.set_data_shape((30_000,) * 3)
    Path("huge.nii").write_bytes(header.binaryblock + bytes(4))
    for name in ("huge.png", "huge.pgm", "huge.3dmap", "huge.tif", "huge.nii"):
        assert "limit of 4,294,967,296" in run(["count", name], status=2).stderr


def test_pillow_pixel_limit_is_lifted_and_restored(tmp_path, monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 300)
    for name in ("grey.png", "palette.png", "grey.gif"):
        WRITERS[name](tmp_path / name)
        assert_array_equal(gw.read(tmp_path / name).cells(), MASK)
    assert Image.MAX_IMAGE_PIXELS == 300


def test_pickles_are_not_loaded(run):
    np.save("objects.npy", np.array([{}, 1], object))
    assert "object" in run("count objects.npy", status=2).stderr


def test_otsu_splits_bimodal_histogram(tmp_path):
    rng = np.random.default_rng(0)
    for dtype in ("u2", "f4", "i4"):
        np.save(tmp_path / "bimodal.npy", (rng.normal(1000, 20, MASK.shape) + 500 * MASK).astype(dtype))
        assert (gw.read(tmp_path / "bimodal.npy").cells(threshold="otsu") != MASK).sum() <= 1


def test_bit_depth_and_sample_values_are_preserved(run):
    pixels = np.array([[[1000, 1200, 1300], [1001, 1200, 1300], [1001, 1200, 1300]]], np.uint16)
    Path("16-bit.png").write_bytes(imagecodecs.png_encode(pixels))
    Path("16-bit.ppm").write_bytes(b"P6 3 1 4095\n" + pixels.astype(">u2").tobytes())
    for name in ("16-bit.png", "16-bit.ppm"):
        assert_array_equal(gw.read(name).colours, pixels, strict=True)
        run(f"keep {name} --by-value --min-cells 2 -o kept.png")
        assert_array_equal(imagecodecs.png_decode(Path("kept.png").read_bytes()), pixels * [[0], [1], [1]])
    Path("a.pgm").write_bytes(b"P2\n# by hand\n3 1\n# of 15\n15\n0 7 # so\n15\n")
    assert gw.read("a.pgm").values.tolist() == [[0, 7, 15]]


def test_palette_indices_are_values_and_thresholds_use_luminance(run):
    make_palette_image(np.array([[0, 1, 2, 1, 1]]), [250, 250, 0, 0, 0, 90, 200, 200, 200]).save("a.png")
    assert run("label a.png --of 2").stdout == run("label a.png --of '#c8c8c8'").stdout == "0 0 1 0 0\n"
    assert run("label a.png --threshold 100").stdout == "1 0 2 0 0\n"
    assert run("keep a.png --threshold 100 --largest 1").stdout == "0 1 1 1 1\n"
    make_palette_image(np.array([[0, 1]]), [200] * 3 + [30] * 3).save("grey.png")
    assert gw.read("grey.png").values.tolist() == [[200, 30]]


def test_filtered_image_preserves_colours(run):
    Image.fromarray(np.array([[[200, 0, 0], [0, 102, 0], [0, 0, 9], [90, 90, 0]]], np.uint8)).save("a.png")
    assert run("flood a.png --from 0,0 --tolerance 20").stdout == "1 0 0 0\n"
    for background, erased_colour in (("", [0, 0, 0]), ("--background '#000050'", [0, 0, 80])):
        run(f"keep a.png --threshold 50 --min-cells 2 {background} -o kept.png")
        assert np.asarray(Image.open("kept.png")).tolist() == [[[200, 0, 0], [0, 102, 0], erased_colour, erased_colour]]


@pytest.mark.parametrize("output_path", ["out.png", "out.tif"])
@pytest.mark.parametrize("name", ["page.png", "page.tif"])
def test_bilevel_image_preserves_dpi_and_bit_depth(run, name, output_path):
    Image.fromarray(MASK).save(name, dpi=(300, 200))
    assert gw.read(name).spacing is None
    run(f"keep {name} --of light -o {output_path}")
    with Image.open(output_path) as image:
        assert list(map(float, image.info["dpi"])) == pytest.approx([300, 200], abs=0.02)
        assert_array_equal(np.asarray(image), MASK, strict=True)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--threshold -10", "5 5 -50 -50 -50 -50"),
        ("--threshold -10 --background -1000", "5 5 -1000 -1000 -1000 -1000"),
        ("--threshold -10 --mask", "1 1 0 0 0 0"),
        ("--threshold 1", "5 5 0 0 0 0"),
        ("--threshold -60", "5 5 -50 -50 -20 0"),
        ("--threshold 1 --of dark", "5 5 -50 -50 -20 0"),
    ],
)
def test_erased_cells_get_background_value(run, options, expected):
    np.save("scan.npy", np.array([[5, 5, -50, -50, -20, 0]], np.int32))
    for chunks in ("", "--chunks 2"):
        assert run(f"keep scan.npy --min-cells 2 {options} {chunks}").stdout == expected + "\n"
    assert "selects as foreground" in run("keep scan.npy --threshold 1 --background 2", status=2).stderr
