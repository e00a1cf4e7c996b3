"""Accumulates each region's intensity moments (see moments.py), minimum and maximum in one pass over its spans."""

import cython
from cython.cimports.gridwave.kernels.common.machine import BLOCK_CELLS, Byte, Bytes, Index, Run, RunArray
from cython.cimports.libc.math import INFINITY
from cython.cimports.libc.stdint import int16_t, int32_t, int64_t, uint16_t
from numpy import ndarray

from gridwave.kernels.common.memory import get_address, get_optional_address
from gridwave.kernels.regions.properties.double_double import DoubleDouble, add_double_double, multiply_double_double
from gridwave.kernels.regions.properties.moments import Moments
from gridwave.kernels.regions.properties.statistics import decode_remapped_spans, get_column_pointer
from gridwave.kernels.regions.runs import RunTable
from gridwave.kernels.regions.spans import Spans

Intensity = cython.fused_type(Byte, uint16_t, int16_t, cython.float, cython.double)
# Each column is indexed by label.
IntensityColumns = cython.struct(moments=cython.pointer[Moments], minima=cython.p_double, maxima=cython.p_double)


def accumulate_intensity(
    runs: RunTable, image: ndarray, name: object, columns: object, label_remap_array: object, start: Index, stop: Index
) -> None:
    """Add a strip of `image`, which has the memory layout of `runs`, to the columns of `name`. NaN is ignored.

    `label_remap_array` is None, or the `label_remap` of `decode_remapped_spans`.
    """
    out = IntensityColumns(
        cython.cast(cython.pointer[Moments], get_address(columns["moments", name])) - 1,
        cython.cast(cython.p_double, get_column_pointer(columns, ("lowest", name))),
        cython.cast(cython.p_double, get_column_pointer(columns, ("highest", name))),
    )
    intensities, label_remap = get_address(image), cython.cast(RunArray, get_optional_address(label_remap_array))
    type_code: cython.char = ord(image.dtype.char)
    with cython.nogil:
        if type_code == ord("B"):
            _accumulate_intensity_strip(runs, cython.cast(Bytes, intensities), out, label_remap, start, stop)
        elif type_code == ord("H"):
            _accumulate_intensity_strip(
                runs, cython.cast(cython.pointer[uint16_t], intensities), out, label_remap, start, stop
            )
        elif type_code == ord("h"):
            _accumulate_intensity_strip(
                runs, cython.cast(cython.pointer[int16_t], intensities), out, label_remap, start, stop
            )
        elif type_code == ord("f"):
            _accumulate_intensity_strip(runs, cython.cast(cython.p_float, intensities), out, label_remap, start, stop)
        else:
            _accumulate_intensity_strip(runs, cython.cast(cython.p_double, intensities), out, label_remap, start, stop)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _accumulate_intensity_strip(
    runs: RunTable,
    intensities: cython.pointer[Intensity],
    out: IntensityColumns,
    label_remap: RunArray,
    start: Index,
    stop: Index,
) -> cython.void:
    """Add the intensities of each span of a strip to the entries of its label."""
    spans = cython.declare(Spans)
    block_index: Index
    i: Index
    for block_index in range(start // BLOCK_CELLS, (stop - 1) // BLOCK_CELLS + 1):
        decode_remapped_spans(runs, block_index * BLOCK_CELLS, label_remap, cython.address(spans))
        for i in range(spans.count):
            span_intensities = intensities + block_index * BLOCK_CELLS + spans.first_cells[i]
            if Intensity is cython.float or Intensity is cython.double:
                _accumulate_float_span(
                    span_intensities, spans.last_cells[i] - spans.first_cells[i] + 1, out, spans.labels[i]
                )
            else:
                _accumulate_integer_span(
                    span_intensities, spans.last_cells[i] - spans.first_cells[i] + 1, out, spans.labels[i]
                )


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _accumulate_integer_span(
    intensities: cython.pointer[Intensity], cell_count: Index, out: IntensityColumns, label: Index
) -> cython.void:
    """Add one span of integers to the entries of `label`. A span's sums are exactly representable as float64."""
    span_sum: int32_t = 0
    span_sum_of_squares: int64_t = 0
    minimum: Intensity = intensities[0]
    maximum: Intensity = intensities[0]
    i: Index
    for i in range(cell_count):
        value: int32_t = cython.cast(int32_t, intensities[i])
        span_sum += value
        span_sum_of_squares += cython.cast(Run, value) * cython.cast(Run, value)
        minimum, maximum = min(minimum, intensities[i]), max(maximum, intensities[i])
    moments = out.moments + label
    moments.count += cell_count
    moments.sum.high += span_sum  # exact for regions of up to 2**37 cells
    moments.sum_of_squares = add_double_double(moments.sum_of_squares, DoubleDouble(span_sum_of_squares, 0))
    out.minima[label], out.maxima[label] = min(out.minima[label], minimum), max(out.maxima[label], maximum)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _accumulate_float_span(
    intensities: cython.pointer[Intensity], cell_count: Index, out: IntensityColumns, label: Index
) -> cython.void:
    """Add one span of floats to the entries of `label`, skipping NaN.

    Only float64 needs a pivot, which is the region's first value if that is finite.
    """
    moments: Moments = out.moments[label]
    minimum, maximum = out.minima[label], out.maxima[label]
    valid_count: Index = cython.cast(Index, moments.count)
    i: Index
    for i in range(cell_count):
        value: cython.double = intensities[i]
        if value != value:
            continue
        if Intensity is cython.float:
            moments.sum = add_double_double(moments.sum, DoubleDouble(value, 0))
            moments.sum_of_squares = add_double_double(moments.sum_of_squares, DoubleDouble(value * value, 0))
        else:
            if not valid_count and abs(value) < INFINITY:
                moments.pivot = value
            deviation = add_double_double(DoubleDouble(value, 0), DoubleDouble(-moments.pivot, 0))
            moments.sum = add_double_double(moments.sum, deviation)
            moments.sum_of_squares = add_double_double(
                moments.sum_of_squares, multiply_double_double(deviation, deviation)
            )
        minimum, maximum, valid_count = min(minimum, value), max(maximum, value), valid_count + 1
    out.moments[label] = Moments(valid_count, moments.pivot, moments.sum, moments.sum_of_squares)
    out.minima[label], out.maxima[label] = minimum, maximum
