"""Parquet files of finished runs: a row for each run, with its curves as lists.

A name holds its runs and a checksum of its bytes, such as `000000-000019.3f2a9c1b.parquet`.
"""

import hashlib
import itertools
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from banditarium.errors import StorageError
from banditarium.experiments.storage.curves import Curves
from banditarium.experiments.storage.files import write_atomically


def write_runs(folder: Path, blocks: list[Curves]) -> None:
    table = pa.concat_tables(map(_as_table, blocks), promote_options="permissive")
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, use_dictionary=False, write_statistics=False)
    content = sink.getvalue().to_pybytes()
    name = f"{blocks[0].runs[0]:06}-{blocks[-1].runs[-1]:06}.{_checksum(content)}.parquet"
    write_atomically(folder / name, content)


def read_runs(folder: Path, runs: int) -> list[Curves]:
    """The first `runs`, in order, and each once even if two comparisons wrote it."""
    found = [block for path in folder.glob("*.parquet") for block in _read_file(path)]
    blocks, first = [], 0
    for block in sorted(found, key=lambda block: block.runs.start):
        if first < block.runs.stop and block.runs.start < runs:
            blocks.append(block.only(range(first, runs)))
            first = block.runs.stop
    return [block for block in blocks if block.runs]


def _read_file(path: Path) -> list[Curves]:
    content = path.read_bytes()
    if not path.stem.endswith(_checksum(content)):
        raise StorageError(
            f"{path} is damaged. The other files are unharmed: delete this one, and the same "
            "comparison will play its runs again."
        )
    table = pq.ParquetFile(pa.BufferReader(content)).read(use_threads=False)
    # Consecutive runs with the same steps and the same missing columns become one block.
    steps = table["step"].combine_chunks()
    present = np.array([column.is_valid().to_numpy() for column in table.columns]).T
    shapes = [
        (row.values.to_numpy().tobytes(), valid.tobytes())
        for row, valid in zip(steps, present, strict=True)
    ]
    blocks, start = [], 0
    for _, group in itertools.groupby(shapes):
        count = len(list(group))
        blocks.append(_as_curves(table.slice(start, count)))
        start += count
    return blocks


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:8]


def _as_table(curves: Curves) -> pa.Table:
    count, length = len(curves.runs), len(curves.steps)
    offsets = np.arange(count + 1) * length
    flat = {"step": np.tile(curves.steps, count)}
    flat |= {name: curve.T.ravel() for name, curve in curves.metrics.items()}
    lists = {name: pa.LargeListArray.from_arrays(offsets, values) for name, values in flat.items()}
    return pa.table({"run": np.array(curves.runs), **curves.totals, **lists})


def _as_curves(table: pa.Table) -> Curves:
    metrics, totals = {}, {}
    for name, chunks in zip(table.column_names, table.columns, strict=True):
        column = chunks.combine_chunks()
        if column.null_count:
            continue
        if pa.types.is_large_list(column.type):
            metrics[name] = (
                column.flatten().to_numpy(zero_copy_only=False).reshape(len(table), -1).T
            )
        else:
            totals[name] = column.to_numpy()
    first = int(totals.pop("run")[0])
    return Curves(range(first, first + len(table)), metrics.pop("step")[:, 0], metrics, totals)
