"""--cost-table: a table of costs, inline or in a file."""

import os
import re

import gridwave as gw
from gridwave.cli.context import CommandContext
from gridwave.cli.parsing import parse_floats

# VALUE=COST, up to a comma or the end. A value of one character may itself be a comma or an equals sign.
_ENTRY = re.compile(r"(?P<key>[^,=]+|\s*[,=])=(?P<cost>[^,=]+)(?:,\s*$|,|$)")


def resolve_cost_table(context: CommandContext, text: str) -> dict[str, float]:
    """Parse entries such as ".=1,B=2", or read the file that `text` names."""
    if "=" not in text or os.path.isfile(text):
        context.writer.protect_inputs([text])
        return gw.read_cost_table(text)
    table: dict[str, float] = {}
    offset = 0
    while offset < len(text):
        entry = _ENTRY.match(text, offset)
        numbers = None if entry is None else parse_floats(entry["cost"])
        if entry is None or numbers is None or len(numbers) != 1 or not numbers[0] >= 0:
            raise gw.GridError(
                f"--cost-table has {text[offset:][:40]!r}, which does not start with a value and a non-negative cost. "
                "Write entries such as '.=1,B=2.5,W=inf'."
            )
        key = entry["key"].strip() or " "
        if table.setdefault(key, numbers[0]) != numbers[0]:
            raise gw.GridError(f"--cost-table gives {key!r} both {table[key]:g} and {numbers[0]:g}.")
        offset = entry.end()
    return table
