"""Compile each subpackage of gridwave/kernels as one extension module. pyproject.toml configures the rest.

Cython inlines across included files, but not across modules. The kernel sources import each other as ordinary Python
modules, so they are copied without those imports and included in dependency order.
"""

import os
import re
import shutil
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

# Kernels index through raw pointers, so bounds checking requires AddressSanitizer.
IS_SANITIZED = os.environ.get("GRIDWAVE_CHECKED") == "1"
GENERATED_DIRECTORY = Path("build/checked/c" if IS_SANITIZED else "build/c")
KERNEL_DIRECTORY = Path("src/gridwave/kernels")
PLATFORM = sysconfig.get_platform()
KERNEL_IMPORT_PATTERN = re.compile(r"^from gridwave\.kernels\.([\w.]+) import (?:\([^)]*\)|.*)", re.MULTILINE)


def list_sources_in_dependency_order(source: Path) -> list[Path]:
    """Return the transitive kernel imports of `source` in topological order, followed by `source`."""
    dependencies = [
        KERNEL_DIRECTORY / f"{name.replace('.', '/')}.py"
        for name in KERNEL_IMPORT_PATTERN.findall(source.read_text("utf-8"))
    ]
    sources = [path for dependency in dependencies for path in list_sources_in_dependency_order(dependency)]
    return list(dict.fromkeys([*sources, source]))


def write_if_changed(path: Path, text: str) -> None:
    """Write `text` to `path` unless it is unchanged, since a newer modification time triggers a rebuild."""
    if not path.exists() or path.read_text("utf-8") != text:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8")


def get_compiler_flags(module: str) -> list[str]:
    if PLATFORM.startswith("win"):
        return ["/O2"]
    flags = [
        "-O3",
        "-g0",
        "-ffp-contract=off",  # fused multiply-add would make path lengths depend on the CPU
        "-fno-math-errno",
        "-fno-trapping-math",  # allows vectorisation of loops that compare floats
        "-fomit-frame-pointer",
        "-Wno-unused",
    ]
    if module == "regions":  # these kernels scan whole grids sequentially
        flags.append("-funroll-loops")
    if PLATFORM.endswith("x86_64"):
        flags.append("-march=x86-64-v2")
    if IS_SANITIZED:
        flags += ["-O1", "-g", "-fsanitize=address,bounds,shift", "-fno-sanitize-recover=all"]
    return flags


def create_extension(package: Path) -> Extension:
    """Generate the .pyx file that includes the sources of `package`, and return its extension."""
    include_paths = [
        include_path.relative_to(KERNEL_DIRECTORY)
        for include_path in list_sources_in_dependency_order(package / "__init__.py")[:-1]
    ]
    for include_path in include_paths:
        # Replace imports with blank lines, to preserve the line numbers in Cython's diagnostics.
        text = KERNEL_IMPORT_PATTERN.sub(
            lambda match: "\n" * match[0].count("\n"), (KERNEL_DIRECTORY / include_path).read_text("utf-8")
        )
        write_if_changed(GENERATED_DIRECTORY / include_path, text)
    source = GENERATED_DIRECTORY / package.name / "__init__.pyx"
    write_if_changed(source, "".join(f'include "../{include_path.as_posix()}"\n' for include_path in include_paths))
    return Extension(
        f"gridwave.kernels.{package.name}",
        [source.as_posix()],
        depends=["setup.py", *map(Path.as_posix, sorted(KERNEL_DIRECTORY.rglob("*.pxd")))],
        extra_compile_args=get_compiler_flags(package.name),
        extra_link_args=["-fsanitize=address,bounds,shift"] if IS_SANITIZED else [],
    )


def create_avx2_extension(module: Extension) -> Extension:
    """Return an AVX2 variant of `module`, in the directory that gridwave.kernels searches first on such CPUs."""
    source = Path(module.sources[0])
    avx2_source = shutil.copy2(source, source.with_name("avx2.c"))  # gives the variant a separate object file
    (KERNEL_DIRECTORY / "avx2" / source.parent.name).mkdir(parents=True, exist_ok=True)
    flags = [*module.extra_compile_args, "-mavx2", "-mbmi", "-mbmi2"]
    name = module.name.replace(".kernels.", ".kernels.avx2.")
    return Extension(name, [str(avx2_source)], depends=module.depends, extra_compile_args=flags)


extensions = cythonize(
    [create_extension(path.parent) for path in sorted(KERNEL_DIRECTORY.glob("*/__init__.py"))],
    include_path=["src"],
    compiler_directives={
        "language_level": 3,
        "boundscheck": IS_SANITIZED,
        "wraparound": False,
        "initializedcheck": IS_SANITIZED,
        "cdivision": True,
        "infer_types": True,
        "auto_pickle": False,
        "binding": False,
    },
)
# AVX2 makes labelling and distance transforms of large grids up to a third faster. Path searches do not benefit.
if PLATFORM == "linux-x86_64" and not IS_SANITIZED:
    extensions += [
        create_avx2_extension(module) for module in extensions if module.name.endswith((".regions", ".flooding"))
    ]
for module in extensions:
    module.name += ".__init__"  # the file that Python imports for a package

setup(ext_modules=extensions, options={"build_ext": {"parallel": os.process_cpu_count()}})
