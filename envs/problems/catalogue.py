"""Supernova catalogues: rows of redshift, distance modulus and its error."""

import os
import re
from typing import Any, NamedTuple

import numpy as np

from banditarium import checks
from banditarium.arrays import Array
from banditarium.envs.problems import datasets
from banditarium.envs.problems.cosmology import distance_moduli
from banditarium.errors import DataError

MAX_SUPERNOVAE = 10**6
MIN_SUPERNOVAE = 4
COLUMNS = "redshift, distance modulus, error"
# Past this redshift, light in the most closed universe of the search would pass the antipode.
MAX_REDSHIFT = 20

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.IGNORECASE)
_COMMENT = re.compile(r"\s*#(?!N/A|[A-Z/0]+[!?])")  # But not a spreadsheet's #VALUE!
_MODULUS_NAME = re.compile(r"^mu|modul", re.IGNORECASE)
_ERROR_NAME = re.compile(r"err|sig|uncert|std|^[de]_?mu", re.IGNORECASE)
_REDSHIFT_NAME = re.compile(r"^z|redshift", re.IGNORECASE)


class Catalogue(NamedTuple):
    rows: Array
    label: str


def load_catalogue(data: Any) -> Catalogue:
    if isinstance(data, str) and data == "simulated":
        return Catalogue(simulate(), "simulated catalogue")
    if isinstance(data, str) and data == "davis2007":
        return Catalogue(read(datasets.locate("davis2007.txt")), "Davis et al. (2007)")
    if isinstance(data, str | os.PathLike):
        return Catalogue(read(data), os.fspath(data))
    rows = checks.array("data", data, 2, max_size=3 * MAX_SUPERNOVAE)
    if rows.shape[1] != 3:
        raise checks.refusal("data's shape", rows.shape, f"(n, 3): {COLUMNS}")
    return Catalogue(_checked(rows, "data", "row", list(range(len(rows)))), "your catalogue")


def simulate() -> Array:
    """192 made-up supernovae in a universe with H0 = 70, Omega_M = 0.3 and Omega_Lambda = 0.7."""
    rng = np.random.default_rng(192)
    redshifts = 0.015 + 1.7 * rng.beta(1.0, 2.5, 192)
    errors = rng.uniform(0.15, 0.35, 192)
    moduli = distance_moduli(np.array([70, 0.3, 0.7]), redshifts, 10_000)
    return np.column_stack([redshifts, rng.normal(moduli, errors), errors])


def read(path: str | os.PathLike[str]) -> Array:
    """Read a table. A header that names the three columns allows any order, and other columns."""
    rows: list[list[float]] = []
    line_numbers = []
    header: list[str] = []
    for line_number, line in enumerate(datasets.read_lines(path), start=1):
        is_comment = bool(_COMMENT.match(line))
        cells = _cells(line.lstrip("# ") if is_comment else line)
        filled = [cell for cell in cells if cell]
        if not rows and _named_columns(cells):
            header = cells
        elif filled and not is_comment:
            if len(cells) == len(header):
                filled = [cells[column] for column in _named_columns(header)]
            numbers = sum(bool(_NUMBER.fullmatch(cell)) for cell in filled)
            if numbers == len(filled) == 3:
                rows.append(list(map(float, filled)))
                line_numbers.append(line_number)
            elif rows or (numbers >= 2 and 2 * numbers > len(filled)):  # So it is no title.
                raise DataError(
                    f"{path}, line {line_number}: expected three numbers ({COLUMNS}), or a header "
                    f"that names those columns, got {line.strip()[:80]!r}"
                )
    return _checked(np.array(rows).reshape(-1, 3), os.fspath(path), "line", line_numbers)


def _cells(line: str) -> list[str]:
    """Split a line. Beside any other separator, a comma between digits is a decimal mark."""
    line = re.sub(r'"(-?\d+),(\d+)"', r"\1.\2", line).replace('"', "")
    if re.search(r"[;|\t]", line):
        cells = re.split(r"[;|\t]", line.replace(",", "."))
    elif "," in line and not re.fullmatch(r"\s*([-+\d,.eE]*\d\s+)+[-+\d,.eE]+\s*", line):
        cells = line.split(",")
    else:
        cells = line.replace(",", ".").split()
    return [cell.strip() for cell in cells]


def _named_columns(names: list[str]) -> list[int]:
    """Where a header puts redshift, modulus and error. Empty unless it names each once."""
    errors = [i for i, name in enumerate(names) if _ERROR_NAME.search(name)]
    others = [i for i, name in enumerate(names) if name and i not in errors]
    redshifts = [i for i in others if _REDSHIFT_NAME.search(names[i])]
    moduli = [i for i in others if i not in redshifts]
    if len(moduli) > 1:
        moduli = [i for i in moduli if _MODULUS_NAME.search(names[i])]
    return (
        [*redshifts, *moduli, *errors] if len(redshifts) == len(moduli) == len(errors) == 1 else []
    )


def _checked(rows: Array, source: str, unit: str, positions: list[int]) -> Array:
    if not MIN_SUPERNOVAE <= len(rows) <= MAX_SUPERNOVAE:
        raise DataError(
            f"{source} must hold {MIN_SUPERNOVAE} to {MAX_SUPERNOVAE:,} rows of three numbers "
            f"({COLUMNS}), got {len(rows):,}"
        )
    # The plausible ranges also catch columns in the wrong order.
    limits = [(0, MAX_REDSHIFT), (20, 60), (0, 20)]
    for name, column, (low, high) in zip(COLUMNS.split(", "), rows.T, limits, strict=True):
        for row in np.flatnonzero((column <= low) | (column >= high))[:1]:
            raise DataError(
                f"{source}, {unit} {positions[row]}: the {name} must lie between {low} and {high}, "
                f"got {column[row]:g}. The columns are {COLUMNS}."
            )
    return rows
