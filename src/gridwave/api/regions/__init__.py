"""The public functions on connected components: signatures, docstrings and argument conversion."""
