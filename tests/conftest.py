import shlex
import subprocess
import sys
from importlib.machinery import EXTENSION_SUFFIXES
from importlib.util import find_spec
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

ROOT = Path(__file__).resolve().parents[1]


@pytest.hookimpl(tryfirst=True)  # before pytest-xdist starts its workers
def pytest_sessionstart():
    """Python prefers a compiled kernel to its source, so rebuild any that is stale before it is imported."""
    kernels = ROOT / "src/gridwave/kernels"
    if Path(find_spec("gridwave").origin).resolve().parent != kernels.parent:
        return  # an installed build is under test
    sources = [*kernels.rglob("*.py"), *kernels.rglob("*.pxd"), ROOT / "setup.py"]
    built = [path.with_suffix(EXTENSION_SUFFIXES[0]) for path in kernels.glob("*/__init__.py")]
    edited = max(path.stat().st_mtime for path in sources)
    if not all(path.exists() and path.stat().st_mtime >= edited for path in built):
        subprocess.run([sys.executable, "setup.py", "--quiet", "build_ext", "--inplace"], cwd=ROOT, check=True)
        for path in built:
            path.touch()


@pytest.fixture(scope="session")
def data():
    """The directory of real files with known answers, which is not part of the project."""
    directory = ROOT.parent / "shared" / "data"
    if not directory.is_dir():
        pytest.skip("the real files are read from ../shared/data, which is absent")
    return directory


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run a command in an empty directory. Anything but a clean exit or a message fails the test."""
    from gridwave.cli.app import app

    monkeypatch.chdir(tmp_path)

    def run(command, stdin=None, status=0):
        arguments = shlex.split(command) if isinstance(command, str) else list(map(str, command))
        result = CliRunner().invoke(app, arguments, stdin, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.fixture(scope="session")
def cluster():
    from distributed import LocalCluster

    options = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard": False},
        "silence_logs": 50,
    }
    with LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **options) as cluster:
        yield cluster
