"""An SVG strip plot of speedups: one row per task, one dot per input, on a logarithmic axis."""

import math
from html import escape

CHART_WIDTH, LABEL_WIDTH, RIGHT_MARGIN = 860, 400, 30
HEADER_HEIGHT, ROW_HEIGHT = 50, 20
# These colours are legible on light and dark backgrounds.
TEXT_COLOUR, FASTER_COLOUR, SLOWER_COLOUR = "#888", "#2a7fd4", "#e0552b"


def render_chart(title, results):
    """Return the SVG text for `results`, a dict from task to measurements."""
    exponents = [math.log10(measurement.value) for measurements in results.values() for measurement in measurements]
    min_exponent, max_exponent = math.floor(min(0, *exponents)), math.ceil(max(1, *exponents))
    height = HEADER_HEIGHT + ROW_HEIGHT * len(results)

    def compute_x(speedup):
        fraction = (math.log10(speedup) - min_exponent) / (max_exponent - min_exponent)
        return round(LABEL_WIDTH + fraction * (CHART_WIDTH - LABEL_WIDTH - RIGHT_MARGIN))

    elements = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{CHART_WIDTH}" height="{height}" '
        f'viewBox="0 0 {CHART_WIDTH} {height}" font-family="sans-serif" font-size="12" fill="{TEXT_COLOUR}">',
        f"<title>{escape(title)}</title>",
        f'<text x="{LABEL_WIDTH}" y="14" font-weight="bold">{escape(title)}</text>',
    ]
    for exponent in range(min_exponent, max_exponent + 1):
        x, opacity = compute_x(10**exponent), 1 if exponent == 0 else 0.3
        elements.append(f'<text x="{x}" y="34" text-anchor="middle">{10**exponent:g}×</text>')
        elements.append(f'<path d="M{x} 40V{height}" stroke="{TEXT_COLOUR}" opacity="{opacity}"/>')
    for row_index, (task, measurements) in enumerate(results.items()):
        y = HEADER_HEIGHT + ROW_HEIGHT * row_index
        label = escape(task.title.replace("`", ""))
        elements.append(f'<text x="{LABEL_WIDTH - 12}" y="{y + 4}" text-anchor="end">{label}</text>')
        for measurement in measurements:
            colour = FASTER_COLOUR if measurement.value >= 1 else SLOWER_COLOUR
            elements.append(
                f'<circle cx="{compute_x(measurement.value)}" cy="{y}" r="4" fill="{colour}" opacity=".7"/>'
            )
    return "\n".join([*elements, "</svg>\n"])
