"""Preparation of results for the writers, and safe replacement of output files."""
