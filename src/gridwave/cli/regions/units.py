"""BatchUnit: one unit of length for all the inputs of a table."""

import numpy as np

import gridwave as gw
from gridwave.cli.messages import prefix_error
from gridwave.cli.output import Rows


class BatchUnit:
    """Converts each input to the unit of --unit or, if that is None, of the first input."""

    def __init__(self, unit: str | None) -> None:
        self._unit = unit
        self._first_input: tuple[str, str] | None = None  # its file name, and the description of its calibration

    def convert_grid(self, file: str, grid: gw.Grid) -> gw.Grid:
        """Return `grid` in the common unit, or raise if its sizes are not comparable with the first input's."""
        calibration = _describe_calibration(grid)
        if self._unit is not None and (grid.unit is not None or self._first_input is None):
            try:
                grid = grid.convert_unit(self._unit)
            except gw.GridError as error:
                raise prefix_error(error, file) from None
        elif self._first_input is not None and calibration != self._first_input[1]:
            first_file, first_calibration = self._first_input
            raise gw.GridError(
                f"{file} is {calibration}, and {first_file} is {first_calibration}, so their sizes are not "
                "comparable. Process them separately, or pass --spacing for all."
            )
        if self._first_input is None:
            self._first_input, self._unit = (file, calibration), grid.unit
        return grid

    def add_column(self, rows: Rows) -> Rows:
        """Append a `unit` column, unless the inputs have no unit."""
        if self._unit is None:
            return rows
        table = rows if isinstance(rows, dict) else rows.properties
        table = table | {"unit": np.full(len(next(iter(table.values()))), self._unit)}
        return table if isinstance(rows, dict) else gw.Features(rows.coords, rows.offsets, table, rows.crs)


def _describe_calibration(grid: gw.Grid) -> str:
    if grid.spacing is None:
        return "uncalibrated"
    return "calibrated without a unit" if grid.unit is None else f"calibrated in {grid.unit}"
