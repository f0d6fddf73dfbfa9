"""Supernova catalogues: rows of redshift, distance modulus and its error."""

import os
from typing import Any, NamedTuple

import numpy as np

from banditarium import checks
from banditarium.arrays import Array
from banditarium.envs.problems import datasets
from banditarium.envs.problems.catalogue_file import COLUMNS, read_columns
from banditarium.envs.problems.cosmology import distance_moduli
from banditarium.errors import DataError

MAX_SUPERNOVAE = 10**6
MIN_SUPERNOVAE = 4
# Past this redshift, light in the most closed universe of the search would pass the antipode.
MAX_REDSHIFT = 20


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
    rows, line_numbers = read_columns(path)
    return _checked(np.array(rows).reshape(-1, 3), os.fspath(path), "line", line_numbers)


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
