"""Dicts from a gridwave command to the shortest equivalent script that uses peers.

A command writes `actual.*` and its script `expected.*`, or both print their result.
"""

READ_NPY = "import numpy as np; cells = np.load('mask.npy')\n"
READ_PNG = "import cv2; cells = cv2.imread('mask.png', 0)\n"
READ_TIFF = "import tifffile; cells = tifffile.imread('mask.tif')\n"
READ_GEOTIFF = "import rasterio.features; source = rasterio.open('{}.tif'); cells = source.read(1)\n"
READ_NIFTI = "import nibabel, numpy as np\nimage = nibabel.load('volume.nii.gz'); cells = np.asarray(image.dataobj)\n"
LABEL_2D = "import cv2; count, labels = cv2.connectedComponents(cells.view('u1'), connectivity=4)\n"
LABEL_3D = "import cc3d; labels = cc3d.connected_components(cells, connectivity=6, binary_image=True)\n"
MEASURE_2D = """import cv2
_, labels, stats, centroids = cv2.connectedComponentsWithStats(cells.view('u1'), connectivity=4)
"""
LABEL_WITH_DIPLIB = "import diplib as dip, numpy as np; labels = dip.Label(cells > 0, 1)\n"
COMPUTE_EDT = "import cv2\nresult = cv2.distanceTransform(cells.view('u1'), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)\n"
COMPUTE_FIELD = (
    "import dijkstra3d\nresult = dijkstra3d.distance_field(1 / np.float32(cells).T, (0, 0), connectivity=4).T\n"
)
WRITE_CSV = "np.savetxt('expected.csv', table, '%.10g', ',')"  # the first column holds the sizes
WRITE_TIFF = "import tifffile\ntifffile.imwrite('expected.tif', {}, compression='zlib', compressionargs=dict(level=1))"
WRITE_GEOTIFF = """with rasterio.open('expected.tif', 'w', **source.profile | dict(dtype={0}.dtype, zlevel=1)) as out:
    out.write({0}, 1)"""
SOLVE_MAZE_IMAGE = """import cv2, nano_astar
walls = cv2.imread('{}', 0) < 128
endpoints = (0, walls[0].argmin()), (len(walls) - 1, walls[-1].argmin())
print(nano_astar.astar(walls.view('u1'), *endpoints, 'manhattan', False)[1])"""

FORMAT_SCRIPTS = {
    "count mask.txt": "import numpy as np; cells = np.loadtxt('mask.txt', 'u1')\n" + LABEL_2D + "print(count - 1)",
    "label mask.csv -o actual.csv": "import numpy as np; cells = np.loadtxt('mask.csv', 'u1', delimiter=',')\n"
    + LABEL_2D
    + "np.savetxt('expected.csv', labels, '%d', ',')",
    "count mask.png --of light": READ_PNG + LABEL_2D + "print(count - 1)",
    "keep mask.png --of light --min-cells 30 -o actual.png": READ_PNG
    + MEASURE_2D
    + "cv2.imwrite('expected.png', cells * (stats[:, 4] >= 30)[labels])",
    "label mask.tif --of light -o actual.tif": READ_TIFF + LABEL_2D + WRITE_TIFF.format("labels"),
    "label map.tif --of 1 -o actual.tif": READ_GEOTIFF.format("map") + LABEL_2D + WRITE_GEOTIFF.format("labels"),
    "label mask.npy -o actual.npy": READ_NPY + LABEL_2D + "np.save('expected.npy', labels)",
    "label volume.nii.gz -o actual.nii.gz": READ_NIFTI
    + LABEL_3D
    + "nibabel.save(nibabel.Nifti1Image(labels, image.affine), 'expected.nii.gz')",
    "label volume.nrrd -o actual.nrrd": "import nrrd; cells, _ = nrrd.read('volume.nrrd')\n"
    + LABEL_3D
    + "nrrd.write('expected.nrrd', labels, compression_level=1)",
    "label volume.zarr -o actual.zarr": "import zarr; cells = zarr.open('volume.zarr')[:]\n"
    + LABEL_3D
    + "zarr.create_array('expected.zarr', data=labels, overwrite=True)",
}

ZARR_SCRIPTS = {
    "count mask.zarr": "import zarr; cells = zarr.open('mask.zarr')[:]\n" + LABEL_2D + "print(count - 1)",
    "count volume.zarr": "import zarr; cells = zarr.open('volume.zarr')[:]\n" + LABEL_3D + "print(labels.max())",
}

REGION_SCRIPTS = {
    "measure mask.npy -o actual.csv": READ_NPY
    + MEASURE_2D
    + "table = np.c_[stats[1:, ::-1], centroids[1:]]\n"
    + WRITE_CSV,
    "measure mask.tif --of light --intensity grey.tif --shape -o actual.csv": READ_TIFF
    + LABEL_WITH_DIPLIB
    + "features = 'Size Center Minimum Maximum Mean StandardDeviation MinVal MaxVal Perimeter Inertia'.split()\n"
    + "table = np.asarray(dip.MeasurementTool.Measure(labels, tifffile.imread('grey.tif'), features, connectivity=1))\n"
    + WRITE_CSV,
    "fill-holes mask.npy -o actual.npy": READ_NPY
    + "import cv2; padded = np.pad(cells.view('u1'), 1); cv2.floodFill(padded, None, (0, 0), 2)\n"
    + "np.save('expected.npy', padded[1:-1, 1:-1] != 2)",
    "flood mask.png --from 0,0 -o actual.png": READ_PNG
    + "mask = cv2.floodFill(cells, None, (0, 0), 0, flags=4 | 255 << 8 | cv2.FLOODFILL_MASK_ONLY)[2]\n"
    + "cv2.imwrite('expected.png', mask[1:-1, 1:-1])",
    "clearance mask.tif --of light -o actual.tif": READ_TIFF + COMPUTE_EDT + WRITE_TIFF.format("result"),
    "grow labels.tif --limit 5 -o actual.tif": "import tifffile; from skimage.segmentation import expand_labels\n"
    + WRITE_TIFF.format("expand_labels(tifffile.imread('labels.tif'), 5)"),
    "split nuclei.npy -o actual.npy": READ_NPY.replace("mask", "nuclei")
    + COMPUTE_EDT
    + "from bioimage_cpp.segmentation import watershed\n"
    + "is_peak = (result == cv2.dilate(result, np.ones((9, 9)))) & cells\n"
    + "np.save('expected.npy', watershed(-result, cv2.connectedComponents(is_peak.view('u1'))[1], mask=cells))",
    "sieve cover.tif --min-cells 20 -o actual.tif": READ_GEOTIFF.format("cover")
    + "result = rasterio.features.sieve(cells, 20)\n"
    + WRITE_GEOTIFF.format("result"),
    "outlines cover.tif --by-value -o actual.geojson": READ_GEOTIFF.format("cover")
    + "import json; shapes = rasterio.features.shapes(cells, transform=source.transform)\n"
    + "features = [dict(type='Feature', geometry=shape, properties=dict(value=value)) for shape, value in shapes]\n"
    + "open('expected.geojson', 'w').write(json.dumps(dict(type='FeatureCollection', features=features)))",
}

PATH_SCRIPTS = {
    "path maze.txt": """import numpy as np, nano_astar
walls = np.array([np.frombuffer(row, 'u1') for row in open('maze.txt', 'rb').read().split()]) == ord('#')
print(nano_astar.astar(walls.view('u1'), (0, 0), np.subtract(walls.shape, 1), 'manhattan', False)[1])""",
    "path mask.txt --wall 0 --from 0,0 --to end,end": """import numpy as np, nano_astar
walls = np.loadtxt('mask.txt', 'u1') == 0
print(nano_astar.astar(walls.view('u1'), (0, 0), np.subtract(walls.shape, 1), 'manhattan', False)[1])""",
    "path maze.png": SOLVE_MAZE_IMAGE.format("maze.png"),
    "path data/mazes/combo6k.png": SOLVE_MAZE_IMAGE.format("data/mazes/combo6k.png"),
    "path data/ros/tb3_sandbox.yaml --from -1.975,-0.475 --to 2.025,0.525 --radius 0.2": """import cv2, nano_astar, yaml
metadata = yaml.safe_load(open('data/ros/tb3_sandbox.yaml'))
free = (255 - cv2.imread('data/ros/' + metadata['image'], 0)[::-1]) / 255 <= metadata['free_thresh']
walls = cv2.distanceTransform(free.view('u1'), cv2.DIST_L2, cv2.DIST_MASK_PRECISE) <= 4
print(nano_astar.astar(walls.view('u1'), (190, 160), (210, 240))[1] * metadata['resolution'])""",
    "path data/movingai/den520d.map --scenarios data/movingai/den520d.map.scen": """import numpy as np, nano_astar
walls = np.uint8([[cell != '.' for cell in row] for row in open('data/movingai/den520d.map').read().split()[7:]])
for x, y, goal_x, goal_y in np.loadtxt('data/movingai/den520d.map.scen', int, skiprows=1, usecols=range(4, 8)):
    print(nano_astar.astar(walls, (y, x), (goal_y, goal_x))[1])""",
    "distance mask.npy --from 0,0 -o actual.npy": READ_NPY + COMPUTE_FIELD + "np.save('expected.npy', result)",
    "distance mask.npy --from 0,0 -o actual.csv": READ_NPY
    + COMPUTE_FIELD
    + "np.savetxt('expected.csv', np.where(np.isinf(result), -1, result).astype(int), '%d', ',')",
    "path --height dem.tif --effort hiking --connectivity 4 --from 0,0 --to end,end": READ_GEOTIFF.format("dem")
    + """import numpy as np; from scipy.sparse import coo_array, csgraph
nodes = np.arange(cells.size, dtype='i4').reshape(cells.shape)
pairs = [(nodes[:, :-1], nodes[:, 1:]), (nodes[:-1], nodes[1:])]
tails, heads = (np.concatenate([pair[index] for pair in pairs], axis=None) for index in (0, 1))
tails, heads = np.r_[tails, heads], np.r_[heads, tails]
seconds = 6 * np.exp(3.5 * abs((cells.take(heads) - cells.take(tails)) / 10 + 0.05))
print(csgraph.dijkstra(coo_array((seconds, (tails, heads))), indices=0)[-1])""",
}
