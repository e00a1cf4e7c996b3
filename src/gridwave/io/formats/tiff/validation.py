"""Detection of truncated and corrupt TIFF files, which tifffile and GDAL would read without an error."""

import logging
import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import tifffile
from tifffile import COMPRESSION, TiffFile, TiffPageSeries
lazy import imagecodecs

_DEFLATE_COMPRESSIONS = (COMPRESSION.ADOBE_DEFLATE, COMPRESSION.DEFLATE)
_READ_BUFFER_BYTES = 2**22


def verify_deflate_checksums(tiff: TiffFile) -> None:
    """Decompress every segment to its checksum. GDAL stops once it has enough cells, as corrupt data often yields."""
    for page in tiff.pages:
        if page.compression in _DEFLATE_COMPRESSIONS and not page.aspage().is_reduced:
            segments = tiff.filehandle.read_segments(
                page.dataoffsets, page.databytecounts, buffersize=_READ_BUFFER_BYTES
            )
            for segment, _ in segments:
                if segment and isinstance(segment, bytes):
                    imagecodecs.zlibng_decode(segment)


@contextmanager
def raise_logged_errors() -> Iterator[None]:
    """Raise the first error that tifffile logs in this thread. It only logs one for a truncated stack."""
    messages, thread_id = [], threading.get_ident()

    def capture_record(record: logging.LogRecord) -> bool:
        if record.thread == thread_id and record.levelno >= logging.ERROR:
            messages.append(record.getMessage())
        return record.thread != thread_id

    tifffile.logger().addFilter(capture_record)
    try:
        yield
    finally:
        tifffile.logger().removeFilter(capture_record)
    if messages:
        raise ValueError(messages[0])


def validate_completeness(tiff: TiffFile, selected_series: list[TiffPageSeries]) -> None:
    """Reject a file that has less data than its metadata declares."""
    declared_size = 0
    if tiff.is_shaped:
        declared_size = sum(math.prod(entry["shape"]) for entry in tiff.shaped_metadata or ())
    elif tiff.imagej_metadata:
        declared_size = tiff.imagej_metadata.get("images", 1) * tiff.pages.first.size
    if declared_size > sum(level.size for series in tiff.series for level in series.levels):
        raise ValueError("it has fewer pages than its description declares")
    if tiff.is_ome and any(page is None for page in selected_series[0]):
        raise ValueError("some of its planes, or the files that hold them, are missing")
    for series in selected_series:
        for page in (series[0], series[-1]):
            assert page is not None
            data_end = max(offset + size for offset, size in zip(page.dataoffsets, page.databytecounts, strict=True))
            if data_end > page.parent.filehandle.size:
                raise ValueError("its data extends past the end of the file")
