"""The public signatures and docstrings. They convert arguments to arrays and typed options, once."""
