"""What all benchmarks share. Import it first: it limits every library to one thread."""

import os
import time

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[variable] = "1"


def cpu_seconds(work):
    started = time.process_time()
    work()
    return time.process_time() - started


def side_by_side(*works, repeats=5):
    """The least CPU time of each, taking turns so that all meet the same noise."""
    rounds = [[cpu_seconds(work) for work in works] for _ in range(repeats)]
    return [min(times) for times in zip(*rounds, strict=True)]


def show(title, rows):
    import pandas as pd

    table = pd.DataFrame(rows).to_string(index=False, float_format="{:.3g}".format, na_rep="")
    print(f"\n{title}\n{table}", flush=True)
