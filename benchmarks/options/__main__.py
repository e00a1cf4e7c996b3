"""Time each option, dtype and memory layout of the public functions relative to the default call.

FILTER is a regular expression that selects variants by name, such as '^label:' or 'wrap'.
Variants that have a baseline of their own are named "call / baseline", so ' / ' selects them.
"""

import re
import traceback
from itertools import chain
from tempfile import TemporaryDirectory

import click

import gridwave as gw
from benchmarks.options import comparisons, crossed
from benchmarks.options.variant import make_variables
from benchmarks.report import format_number
from benchmarks.settings import VERIFY_ONLY, settings
from benchmarks.worker import compile_snippet

SECONDS_PER_CALL = 0.03  # time budget for the repetitions of one call
MAX_REPEAT_COUNT = 50
MAX_REPEATED_SECONDS = 0.3


def measure_milliseconds(snippet, variables):
    """Return the minimum time of `snippet`. The first run, which warms the caches, decides the repeat count."""
    contender = compile_snippet(snippet, variables)
    seconds = contender.measure_min_seconds(1)
    if seconds <= MAX_REPEATED_SECONDS and settings.profile is not VERIFY_ONLY:
        repeat_count = min(max(int(SECONDS_PER_CALL / seconds), 2), MAX_REPEAT_COUNT)
        seconds = min(seconds, contender.measure_min_seconds(repeat_count))
    return 1e3 * seconds


def run_variants(variants, variables):
    """Print a line per variant. Return the outliers' lines, worst first, and the names of the failed variants."""
    outliers, failed_names = [], []
    baseline_times = {}
    for variant in variants:
        try:
            if variant.baseline not in baseline_times:
                baseline_times[variant.baseline] = measure_milliseconds(variant.baseline, variables)
            variant_ms = measure_milliseconds(variant.snippet, variables)
        except gw.GridError as error:
            click.echo(f"rejected  {variant.name}: {error}")
            continue
        except Exception:  # a failure in one variant must not abort the run
            traceback.print_exc()
            failed_names.append(variant.name)
            continue
        if settings.profile is VERIFY_ONLY:
            click.echo(f"ok  {variant.name}")
            continue
        baseline_ms = baseline_times[variant.baseline]
        ratio = variant_ms / baseline_ms
        line = "{:>7} {:>7} {:>9} {:>9}  ".format(
            *map(format_number, (ratio, variant.max_ratio, variant_ms, baseline_ms))
        )
        click.echo(line + variant.name)
        if ratio > variant.max_ratio:
            outliers.append((ratio / variant.max_ratio, line + variant.name))
    return [line for _, line in sorted(outliers, reverse=True)], failed_names


@click.command(help=__doc__)
@click.argument("pattern", metavar="[FILTER]", default="")
@click.option("--list", "lists_names", is_flag=True, help="Print the variants' names, and run nothing.")
@click.option("--verify-only", is_flag=True, help="Run each variant once on small inputs, and report no times.")
def main(*, pattern, lists_names, verify_only):
    try:
        name_regex = re.compile(pattern)
    except re.PatternError as error:
        raise click.UsageError(f"FILTER is not a regular expression: {error}.") from None
    variants = [
        each for each in chain(comparisons.iter_variants(), crossed.iter_variants()) if name_regex.search(each.name)
    ]
    if not variants:
        raise click.UsageError(f"No variant matches {pattern!r}. Use --list to see the names.")
    if lists_names:
        click.echo("\n".join(variant.name for variant in variants))
        return
    if verify_only:
        settings.profile = VERIFY_ONLY
    else:
        click.secho(f"{'ratio':>7} {'limit':>7} {'ms':>9} {'baseline':>9}  variant", bold=True)
    with TemporaryDirectory() as directory:
        outlier_lines, failed_names = run_variants(variants, make_variables(directory))
    if not verify_only:
        click.secho(f"\n{len(outlier_lines)} of {len(variants)} variants exceed their limit", bold=True)
        click.echo("\n".join(outlier_lines))
    if not pattern and (uncovered_names := crossed.list_uncovered_names()):
        click.echo(f"\nNot covered: {', '.join(uncovered_names)}")
    if failed_names:
        raise click.ClickException(f"Failed variants: {'; '.join(failed_names)}")


if __name__ == "__main__":
    main()
