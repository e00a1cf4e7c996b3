"""Verify and time gridwave against its peers, or against another build.

TASKS are task names, patterns such as 'path*', or all. Without arguments, the tasks are listed.
Only full runs against the peers are stored: not those with --input, --quick, --verify-only or --baseline.
"""

import subprocess
import time
import traceback
from contextlib import ExitStack
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path

import click

from benchmarks import report
from benchmarks.model import SPEEDUP, MeasuredTask, Snippet, TimedTask
from benchmarks.settings import FULL, QUICK, ROOT, VERIFY_ONLY, Build, settings
from benchmarks.tasks import (
    analysis,
    commands,
    field_of_view,
    labeling,
    memory,
    morphometry,
    paths,
    relations,
    weighted,
)
from benchmarks.timing import BenchmarkError, Worker, compare_with_baseline, compare_with_references, evaluate_snippet

TASK_GROUPS = {
    "Regions": labeling.TASKS + analysis.TASKS + morphometry.TASKS + relations.TASKS,
    "Paths": paths.TASKS + weighted.TASKS + field_of_view.TASKS,
    "Commands": commands.TASKS,
    "Memory and scaling": memory.TASKS,
}
TASKS = [task for tasks in TASK_GROUPS.values() for task in tasks]
NOISE_SPEEDUP = 0.9  # `--baseline` lists the cases with a lower speedup
DIRECTORY = click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)


def select_tasks(patterns):
    patterns = ["*" if pattern == "all" else pattern for pattern in patterns]
    for pattern in patterns:
        if not any(fnmatch(task.name, pattern) for task in TASKS):
            raise click.UsageError(f"No task matches {pattern!r}. Run without arguments to list the tasks.")
    return [task for task in TASKS if any(fnmatch(task.name, pattern) for pattern in patterns)]


def prepare_build(name, build):
    """Check that `build` imports gridwave from `build.source_directory`, and byte-compile the package."""
    if not build.python.exists():
        raise click.UsageError(f"{build.python} does not exist. Select gridwave's interpreter with --python.")
    package_directory = Path(evaluate_snippet(Snippet("gw.__file__"), {}, build=build)[1]).parent
    if build.source_directory not in (None, package_directory.parent):
        raise click.UsageError(f"{build.source_directory} contains no gridwave package.")
    # Commands must not be timed while they compile their imports.
    subprocess.run([build.python, "-m", "compileall", "-q", package_directory], check=True)
    click.echo(f"{name}: {package_directory}")


def iter_measurements(task, input_filter, baseline_build):
    if isinstance(task, MeasuredTask):
        yield from (each for each in task.iter_measurements() if input_filter in each.case_name)
        return
    with ExitStack() as stack:
        worker = stack.enter_context(Worker())
        baseline_worker = stack.enter_context(Worker(baseline_build)) if baseline_build else None
        for case in task.iter_cases():
            if input_filter not in case.name:
                continue
            try:
                if baseline_worker:
                    yield compare_with_baseline(case, worker, baseline_worker)
                else:
                    yield compare_with_references(case, task.metric, worker)
            except BenchmarkError as error:
                raise BenchmarkError(f"{case.name}: {error}") from None


def run_task(task, input_filter, baseline_build):
    """Print the task's measurements as they are taken, and return them."""
    click.secho(f"{task.name}: {task.title}", bold=True)
    start_time, measurements = time.monotonic(), []
    for measurement in iter_measurements(task, input_filter, baseline_build):
        measurements.append(measurement)
        if settings.profile is VERIFY_ONLY:
            click.echo(f"  {measurement.note or 'ok'}: {measurement.case_name}")
        else:
            click.echo(report.format_line(measurement))
    if measurements and settings.profile is not VERIFY_ONLY:
        metric = SPEEDUP if baseline_build else task.metric
        mean, worst, best = report.format_statistics(measurements, metric)
        click.echo(
            f"  {metric.name}: mean {mean}, worst {worst}, best {best} ({time.monotonic() - start_time:.0f} s)\n"
        )
    return measurements


def print_regressions(results):
    click.secho(f"Cases with a speedup below {NOISE_SPEEDUP} or with different results:", bold=True)
    for task, measurements in results.items():
        for measurement in measurements:
            if measurement.value < NOISE_SPEEDUP or measurement.note:
                click.echo(f"{task.name:20}{report.format_line(measurement)}")


@click.command(help=__doc__)
@click.argument("patterns", metavar="[TASKS]...", nargs=-1)
@click.option("--input", "input_filter", default="", help="Run only the inputs whose name contains this text.")
@click.option("--quick", is_flag=True, help="Crop the inputs to about a million cells, and repeat less.")
@click.option("--verify-only", is_flag=True, help="Compare the results on small inputs, and report no times.")
@click.option(
    "--python",
    type=click.Path(dir_okay=False, path_type=Path),
    default=settings.build.python,
    envvar="GRIDWAVE_PYTHON",
    show_envvar=True,
    help="The interpreter that runs gridwave; by default that of .venv.",
)
@click.option("--source", type=DIRECTORY, help="Import gridwave from this directory, in which it is built.")
@click.option("--baseline", type=DIRECTORY, help="Compare with the gridwave built in this directory, not with peers.")
@click.option("--data", type=DIRECTORY, help="The directory of real files; by default ../shared/data, if it exists.")
@click.option("--write", is_flag=True, help="Regenerate the manual's tables and charts from all stored results.")
def main(*, patterns, input_filter, quick, verify_only, python, source, baseline, data, write):
    if not patterns and not write:
        click.echo("\n".join(f"{task.name:20}{task.title}" for task in TASKS))
        return
    if verify_only:
        settings.profile = VERIFY_ONLY
    elif quick:
        settings.profile = QUICK
    if data:
        settings.data_directory = data
    settings.build = Build(python=python.absolute(), source_directory=source)
    tasks, baseline_build = select_tasks(patterns), None
    if tasks:
        prepare_build("gridwave", settings.build)
    if baseline:
        baseline_build = replace(settings.build, source_directory=baseline)
        prepare_build("baseline", baseline_build)
        tasks = [task for task in tasks if isinstance(task, TimedTask)]

    results, failed_names = {}, []
    for task in tasks:
        try:
            results[task] = run_task(task, input_filter, baseline_build)
        except Exception:  # a failure in one task must not abort a long run
            traceback.print_exc()
            failed_names.append(task.name)
            continue
        if settings.profile is FULL and not input_filter and not baseline:
            report.save_measurements(task, results[task])
    if baseline and not verify_only:
        print_regressions(results)
    if write:
        report.write_manual(TASK_GROUPS, ROOT / "docs")
        if missing_names := [task.name for task in TASKS if not report.load_measurements(task)]:
            click.echo(f"Omitted from the manual, with no stored results: {', '.join(missing_names)}", err=True)
    if failed_names:
        raise click.ClickException(f"Failed tasks: {', '.join(failed_names)}")


if __name__ == "__main__":
    main()
