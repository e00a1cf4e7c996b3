"""Conversion between delimited text and numeric arrays."""

from gridwave.kernels.text.format_numbers import format_cells
from gridwave.kernels.text.parse_numbers import parse_cells

__all__ = ["format_cells", "parse_cells"]
