"""Results on real data files match their reference values."""

import json

import nibabel
import numpy as np
import pytest

import gridwave as gw
from gridwave.io.formats.movingai import read_scenarios


@pytest.mark.parametrize(
    ("name", "options", "counts"),
    [
        ("leptonica_feyn.tif", "--of dark", {4: 4452, 8: 4305}),
        ("leptonica_rabi.png", "--of dark", {4: 98981, 8: 21478}),
        ("dsb2018_nuclei_mask.tif", "--threshold 0", {4: 106, 8: 102}),
        ("dsb2018_nuclei_mask.tif", "--by-value", {4: 126, 8: 125}),
        ("augusta_nlcd.npy", "--by-value", {4: 28840, 8: 17141}),
        ("ct.nii.gz", "--threshold 200", {6: 784, 26: 102}),
        ("ct_organs.nii.gz", "--by-value", {6: 65, 26: 54}),
        ("electrode.tiff", "--by-value", {6: 18253, 26: 4386}),
        ("connectomics_crop.npz", "--by-value", {6: 135, 26: 115}),
    ],
)
def test_component_counts(run, data, name, options, counts):
    for neighbours, count in counts.items():
        assert (
            run(["count", data / "regions" / name, *options.split(), "--connectivity", neighbours]).stdout
            == f"{count}\n"
        )


@pytest.mark.parametrize(("neighbours", "cells"), [(6, 24055), (26, 25579)])
def test_keep_largest_component_of_ct_scan(run, data, neighbours, cells):
    scan = data / "regions/ct.nii.gz"
    run(["keep", scan, "--threshold", 200, "--largest", 1, "--connectivity", neighbours, "-o", "bone.nii.gz"])
    bone = nibabel.load("bone.nii.gz")
    assert np.count_nonzero(bone.dataobj) == np.count_nonzero(bone.get_fdata() > 200) == cells
    assert np.array_equal(bone.affine, nibabel.load(scan).affine)


@pytest.mark.parametrize(
    ("name", "steps"), [("tiny", 15), ("normal", 308), ("braid200", 596), ("perfect2k", 24668), ("combo6k", 19194)]
)
def test_maze_path_lengths(data, name, steps):
    assert gw.shortest_path(*gw.read(data / f"mazes/{name}.png").maze()).steps == steps


@pytest.mark.parametrize(("radius", "metres"), [(0, 4.414214), (0.2, 4.443503)])
def test_ros_map_path_length(run, data, radius, metres):
    result = run(
        [
            "path",
            data / "ros/tb3_sandbox.yaml",
            "--from",
            "-1.975,-0.475",
            "--to",
            "2.025,0.525",
            "--radius",
            radius,
            "--json",
        ]
    )
    report = json.loads(result.stdout)
    assert (round(report["length"], 6), report["waypoints"][-1]) == (metres, [2.025, 0.525])


@pytest.mark.parametrize(
    "name",
    [
        "64room_000",
        "8room_000",
        "AR0011SR",
        "Aftershock",
        "Berlin_0_1024",
        "arena",
        "den520d",
        "maze512-1-0",
        "random512-10-0",
        "warehouse-20-40-10-2-2",
    ],
)
def test_movingai_scenarios_with_and_without_preprocessing(data, name):
    source = gw.read(data / f"movingai/{name}.map")
    scenarios = read_scenarios(next(data.glob(f"movingai/{name}*.scen")), source.shape)
    maze = gw.Maze(source, source.connectivity)
    lengths = maze.lengths(scenarios.starts, scenarios.goals)
    assert scenarios.matches(lengths).all()
    assert np.array_equal(maze.prepare().lengths(scenarios.starts, scenarios.goals), lengths)


def test_voxel_scenarios(run, data):
    result = run(["path", data / "movingai/Simple.3dmap", "--scenarios", data / "movingai/Simple.3dmap.3dscen"])
    assert result.stderr.startswith("10000 of 10000")
