"""Stores each task's measurements, and generates the manual's tables and charts from them."""

import json
import platform
import re
import tomllib
from collections import Counter
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

from benchmarks.charts import render_chart
from benchmarks.model import Measurement
from benchmarks.settings import CORE_COUNT, ROOT

RESULTS_DIRECTORY = ROOT / "build/benchmark-results"
GENERATED_MARKER = "<!-- Written by `make benchmark`, from here to the end. -->"
CHART_FILE_NAMES = {"Regions": "regions.svg", "Paths": "paths.svg"}


def save_measurements(task, measurements):
    RESULTS_DIRECTORY.mkdir(parents=True, exist_ok=True)
    records = [asdict(measurement) for measurement in measurements]
    (RESULTS_DIRECTORY / f"{task.name}.json").write_text(json.dumps(records, indent=1))


def load_measurements(task):
    """Return the stored measurements, worst first; an empty list if the task has not run."""
    path = RESULTS_DIRECTORY / f"{task.name}.json"
    if not path.exists():
        return []
    return sort_worst_first([Measurement(**record) for record in json.loads(path.read_text())], task.metric)


def sort_worst_first(measurements, metric):
    return sorted(measurements, key=lambda measurement: measurement.value, reverse=not metric.is_higher_better)


def format_number(number):
    return f"{number:.3g}" if number < 100 else f"{number:,.0f}"


def format_quantity(value, unit):
    return "" if value is None else f"{format_number(value)} {unit}"


def format_columns(measurement):
    note = f" ({measurement.note})" if measurement.note else ""
    return (
        format_number(measurement.value),
        format_quantity(measurement.gridwave_value, measurement.unit),
        measurement.reference_name + note,
        format_quantity(measurement.reference_value, measurement.unit),
        measurement.case_name,
    )


def format_line(measurement):
    return "  {:>7} {:>11}  {:24} {:>11}  {}".format(*format_columns(measurement))


def format_statistics(measurements, metric):
    """Return the mean, the worst and the best value."""
    values = [measurement.value for measurement in sort_worst_first(measurements, metric)]
    return format_number(metric.compute_mean(values)), format_number(values[0]), format_number(values[-1])


def format_table(column_names, rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in (column_names, ["---"] * len(column_names), *rows))


def format_task_link(task):
    return f"[{task.title}](performance-inputs.md#{task.name})"


def format_summary_table(results):
    rows = []
    for task, measurements in results.items():
        name_counts = Counter(measurement.reference_name for measurement in measurements)
        reference_names = ", ".join(name for name, _ in name_counts.most_common())
        statistics = format_statistics(measurements, task.metric)
        rows.append((format_task_link(task), reference_names, task.metric.name, *statistics))
    return format_table(("task", "compared with", "metric", "mean", "worst", "best"), rows)


def format_peer_wins(results):
    """Return a table of every case in which a peer is faster than gridwave."""
    rows = [
        (format_task_link(task), *format_columns(measurement))
        for task, measurements in results.items()
        for measurement in measurements
        if task.has_peers and measurement.value < 1
    ]
    if not rows:
        return "No peer is faster on any measured input."
    return format_table(("task", "speedup", "gridwave", "peer", "peer's time", "input"), rows)


def describe_machine():
    model_match = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    processor = model_match[1] if model_match else platform.machine()
    return f"Measured on {processor}, {CORE_COUNT} cores, {platform.system()}."


def describe_peer_versions():
    requirements = tomllib.loads((ROOT / "pyproject.toml").read_text())["dependency-groups"]["peers"]
    package_names = [re.match(r"[\w-]+", requirement)[0] for requirement in requirements]
    return f"Peer versions: {', '.join(f'{name} {version(name)}' for name in package_names)}."


def replace_generated_section(path, paragraphs):
    introduction = path.read_text().partition(GENERATED_MARKER)[0]
    path.write_text("\n\n".join([introduction + GENERATED_MARKER, *paragraphs]) + "\n")


def write_manual(task_groups, docs_directory):
    """Regenerate the performance pages and replace all charts, from the stored measurements."""
    summary, details = [describe_machine()], [describe_peer_versions()]
    all_results, charts = {}, {}
    for group_name, tasks in task_groups.items():
        results = {task: measurements for task in tasks if (measurements := load_measurements(task))}
        if not results:
            continue
        all_results |= results
        summary.append(f"### {group_name}")
        peer_results = {task: measurements for task, measurements in results.items() if task.has_peers}
        if peer_results and group_name in CHART_FILE_NAMES:
            file_name, title = CHART_FILE_NAMES[group_name], f"{group_name}: speedup over the fastest peer"
            charts[file_name] = render_chart(title, peer_results)
            summary.append(f"![{title}](charts/{file_name})")
        summary.append(format_summary_table(results))
    summary += ["### Where a peer is faster", format_peer_wins(all_results)]
    for task, measurements in all_results.items():
        column_names = task.metric.name, "gridwave", "compared with", "its value", "input"
        details += [f"## {task.name}", f"{task.title}:", format_table(column_names, map(format_columns, measurements))]

    chart_directory = docs_directory / "charts"
    chart_directory.mkdir(exist_ok=True)
    for path in chart_directory.glob("*.svg"):
        path.unlink()
    for file_name, svg in charts.items():
        (chart_directory / file_name).write_text(svg)
    replace_generated_section(docs_directory / "performance.md", summary)
    replace_generated_section(docs_directory / "performance-inputs.md", details)
