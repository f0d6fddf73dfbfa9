"""Reading road networks in the TNTP format: one file of links, and one of trips."""

import math
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from banditarium.envs.problems import datasets
from banditarium.envs.problems.network import Network
from banditarium.errors import DataError

LINK_COLUMNS = "init node, term node, capacity, length, free flow time, b, power"

_METADATA = re.compile(r"<([^>]*)>(.*)")
_TRIP = re.compile(r"\s*(\S+?)\s*:\s*(\S+?),?(?:\s*;|\s|$)")


class Line(NamedTuple):
    path: Path
    number: int
    text: str

    def error(self, problem: str) -> DataError:
        return DataError(f"{self.path}, line {self.number}: {problem}, got {self.text[:80]!r}")

    def amount(self, cell: str, name: str) -> float:
        try:
            value = float(cell)
        except ValueError:
            raise self.error(f"{name} must be a number, with a point as its decimal mark") from None
        if not 0 <= value < math.inf:
            raise self.error(f"{name} must be finite and not negative")
        return value

    def whole(self, cell: str, name: str) -> int:
        value = self.amount(cell, name)
        if not value.is_integer() or value > 2**53:
            raise self.error(f"{name} must be a whole number")
        return int(value)


def read_network(path: str | os.PathLike[str], trips: str | os.PathLike[str] | None) -> Network:
    """By default the trips of `City_net.tntp` are in `City_trips.tntp` beside it."""
    path = Path(path).expanduser()
    metadata, lines = _sections(path)
    links = np.array([_link(line) for line in lines]).reshape(-1, 7)
    if not len(links):
        raise DataError(f"{path} has no links")
    stated = metadata.get("NUMBER OF LINKS")
    if stated and stated[0].whole(stated[1], "it") != len(links):
        raise stated[0].error(f"the file has {len(links)} links")
    through = metadata.get("FIRST THRU NODE")
    ends = links[:, :2].astype(np.intp)
    return Network(
        ends,
        capacity=links[:, 2],
        free_time=links[:, 4],
        b=links[:, 5],
        power=links[:, 6],
        trips=_read_trips(
            _trips_beside(path) if trips is None else Path(trips), set(ends.ravel().tolist())
        ),
        first_through_node=through[0].whole(through[1], "the node") if through else 1,
    )


def _trips_beside(path: Path) -> Path:
    """Published pairs are spelt in either letter case."""
    name = re.sub(r"net(?=(\.\w+)*$)", "trips", path.name, flags=re.IGNORECASE)
    found = [file for file in path.parent.iterdir() if file.name.lower() == name.lower()]
    if path.with_name(name) in found:
        found = [path.with_name(name)]
    if name == path.name or len(found) > 1:
        raise DataError(f"cannot tell which file has the trips for {path}: pass trips=")
    return found[0] if found else path.with_name(name)


def _sections(path: Path) -> tuple[dict[str, tuple[Line, str]], list[Line]]:
    """The metadata, and the lines after it that are neither blank nor comments."""
    metadata: dict[str, tuple[Line, str]] = {}
    lines: list[Line] = []
    for number, text in enumerate(datasets.read_lines(path), start=1):
        line = Line(path, number, text.replace('"', "").strip(" \t\r,;\xa0"))
        if tag := _METADATA.match(line.text):
            if not metadata:
                lines.clear()  # A title above the metadata.
            metadata[" ".join(tag[1].upper().split())] = line, tag[2].strip(" \t,;")
        elif line.text and not line.text.startswith(("~", "#")):
            lines.append(line)
    return metadata, lines


def _link(line: Line) -> list[float]:
    text = line.text.partition("~")[0]
    cells = re.split(r"[\s;]+" if re.search(r"[\d.][\s;]+[\d.]", text) else r"[\s,;]+", text)
    names = LINK_COLUMNS.split(", ")
    if len(cells) < len(names):
        raise line.error(f"expected at least {len(names)} numbers ({LINK_COLUMNS})")
    row = [line.amount(cell, name) for cell, name in zip(cells, names, strict=False)]
    line.whole(cells[0], names[0]), line.whole(cells[1], names[1])
    _, _, capacity, _, free_time, _, _ = row
    if capacity == 0:
        if free_time:
            raise line.error("capacity must be positive, unless the free flow time is 0 too")
        row[2] = math.inf  # No load slows this link, as with the connectors that lead to zones.
    return row


def _read_trips(path: Path, nodes: set[int]) -> dict[tuple[int, int], float]:
    metadata, lines = _sections(path)
    trips: dict[tuple[int, int], float] = {}
    for line, pair, demand in _entries(lines):
        if pair in trips:
            raise line.error(f"the trips from {pair[0]} to {pair[1]} were given before")
        if demand and not nodes.issuperset(pair):
            raise line.error(f"the network has no node {min(set(pair) - nodes)}")
        trips[pair] = demand
    total = sum(trips.values())
    stated = metadata.get("TOTAL OD FLOW")
    # Published totals are rounded. This only has to notice a file that was cut short.
    if stated and not math.isclose(stated[0].amount(stated[1], "it"), total, rel_tol=1e-3):
        raise stated[0].error(f"the trips add up to {total:g}")
    moving = {pair: demand for pair, demand in trips.items() if demand and pair[0] != pair[1]}
    if not moving:
        raise DataError(f"{path} has no trips")
    return moving


def _entries(lines: list[Line]) -> Iterator[tuple[Line, tuple[int, int], float]]:
    origin = None
    for line in lines:
        text = line.text.partition("~")[0].rstrip()
        if text.lower().startswith("origin"):
            origin = line.whole(text[len("origin") :].strip(" \t,;:"), "the origin")
            continue
        position = 0
        while position < len(text):
            entry = _TRIP.match(text, position)
            if origin is None or entry is None:
                raise line.error("expected 'Origin N', or 'destination : trips;' after one")
            position = entry.end()
            yield (
                line,
                (origin, line.whole(entry[1], "a destination")),
                line.amount(entry[2], "trips"),
            )
