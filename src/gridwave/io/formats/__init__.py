"""One module or package per file format. `gridwave.io.registry` registers their readers and writers."""
