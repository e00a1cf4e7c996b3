"""Decoding of stored cell values: no-data values, packing and colour samples."""
