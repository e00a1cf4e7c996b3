import numpy as np
import rasterio.features
import reference
import shapely
from numpy.testing import assert_array_equal
from strategies import (
    choose,
    choose_labelled_options,
    generate_filters,
    generate_grid,
    generate_region_options,
    generate_shape,
    generate_values,
    run_with_seeds,
)

import gridwave as gw


def to_polygons(outlines):
    return shapely.from_ragged_array(shapely.GeometryType.MULTIPOLYGON, outlines.coords, outlines.offsets)


@run_with_seeds(200)
def test_valid_polygons_that_cover_their_regions(rng):
    grid = generate_grid(rng, generate_shape(rng, 400, 2))
    options = generate_region_options(rng, 2)
    options |= {"labelled": not options["by_value"] and rng.random() < 0.5}
    (labels, count), polygons = reference.label(grid, **options), to_polygons(gw.outlines(grid, **options))
    rows, columns = np.indices(grid.shape) + 0.5
    assert len(polygons) == count
    for label, polygon in enumerate(polygons, 1):
        assert polygon.is_valid, shapely.is_valid_reason(polygon)
        assert polygon.area == np.count_nonzero(labels == label)
        assert_array_equal(shapely.contains_xy(polygon, columns, rows), labels == label)
        assert polygon.equals_exact(shapely.orient_polygons(polygon), 0)


@run_with_seeds(60)
def test_result_matches_gdal(rng):
    grid = generate_values(rng, generate_shape(rng, 900, 2), choose(rng, [1, 3])).astype(np.uint8)
    expected = [shapely.geometry.shape(shape) for shape, _ in rasterio.features.shapes(grid, grid > 0)]
    features = gw.outlines(grid, by_value=True).__geo_interface__["features"]
    actual = [shapely.geometry.shape(feature["geometry"]) for feature in features]
    assert sorted(p.simplify(0).normalize().wkt for p in actual) == sorted(
        p.simplify(0).normalize().wkt for p in expected
    )


@run_with_seeds(60)
def test_filters_select_the_rows_of_measure(rng):
    grid = generate_grid(rng, generate_shape(rng, 400, 2))
    options = choose_labelled_options(rng, generate_region_options(rng, 2) | generate_filters(rng, grid.shape))
    outlines, table = gw.outlines(grid, **options), gw.measure(grid, **options)
    assert_array_equal(outlines.labels, table["label"])
    assert_array_equal(shapely.area(to_polygons(outlines)), table["cells"])
