"""Process-wide settings, which the command line assigns once before any input is generated."""

import os
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CORE_COUNT = os.process_cpu_count()


@dataclass(frozen=True, kw_only=True)
class Profile:
    """Limits on the input size and the duration of a run. None means no limit."""

    max_side_2d: int | None = None
    max_side_3d: int | None = None
    max_query_count: int | None = None
    map_stride: int = 1  # every n-th Moving AI map is used
    seconds_per_case: float = 0.15  # time budget for the repetitions of all contenders


FULL = Profile()
QUICK = Profile(max_side_2d=1100, max_side_3d=110, max_query_count=24, map_stride=3, seconds_per_case=0.06)
VERIFY_ONLY = Profile(max_side_2d=300, max_side_3d=60, max_query_count=2, map_stride=3)


@dataclass(frozen=True, kw_only=True)
class Build:
    """An interpreter, and the directory that it imports gridwave from (None: its own module search path)."""

    python: Path
    source_directory: Path | None = None


@dataclass(kw_only=True)
class Settings:
    """`build` is the gridwave under test, and `data_directory` holds the real files, if it exists."""

    profile: Profile
    build: Build
    data_directory: Path


settings = Settings(
    profile=FULL, build=Build(python=ROOT / ".venv/bin/python"), data_directory=ROOT.parent / "shared/data"
)
