"""Results as pandas tables."""

from typing import Any

import numpy as np
import pandas as pd

from banditarium import checks
from banditarium.arrays import Array
from banditarium.experiments.reporting.finished_runs import FinishedRuns
from banditarium.experiments.reporting.numerals import numeral
from banditarium.experiments.reporting.standings import Standings

RESAMPLES = 1_000  # The ends of an interval are then steady to about 2% of its width.
RESAMPLED_AT_ONCE = 2**20  # 8 MB, however many runs there are.
TAILS = [0.025, 0.975]


class Summary(pd.DataFrame):
    """Prints all its columns. pandas would leave out the middle ones, which matter most."""

    def __repr__(self) -> str:
        return self.to_string(line_width=100, float_format=numeral)


def as_frame(results: FinishedRuns, final: bool) -> pd.DataFrame:
    keys = [key for key, blocks in results.blocks.items() for _ in blocks]
    parts: list[dict[str, Any]] = []
    for blocks in results.blocks.values():
        for block in blocks:
            steps = block.steps[-1:] if final else block.steps
            values = block.finals() if final else {k: v.T.ravel() for k, v in block.metrics.items()}
            runs = np.arange(block.runs.start, block.runs.stop).repeat(len(steps))
            parts.append({"run": runs, "step": np.tile(steps, len(block.runs)), **values})
    if not parts:
        return pd.DataFrame(columns=["env", "agent", "run", "step"])
    lengths = [len(part["run"]) for part in parts]
    columns: dict[str, Any] = {}
    for name, labels in zip(("env", "agent"), zip(*keys, strict=True), strict=True):
        codes, categories = pd.factorize(pd.Series(labels))
        columns[name] = pd.Categorical.from_codes(codes.repeat(lengths), categories)
    for name in dict.fromkeys(name for part in parts for name in part):
        sized = zip(parts, lengths, strict=True)
        columns[name] = np.concatenate(
            [part[name] if name in part else np.full(length, np.nan) for part, length in sized]
        )
    return pd.DataFrame(columns, copy=False)


def summarise(results: FinishedRuns, metric: str | None, baseline: str | None) -> pd.DataFrame:
    """Runs without a finite value, such as those with no target query, count as `unscored`."""
    rows = [row for env in results.envs for row in _rows(results, env, metric, baseline)]
    return Summary(rows)


def readable(results: FinishedRuns, env: str) -> pd.DataFrame:
    """An environment's summary as text for people."""
    rows = _rows(results, env, None, None)

    return pd.DataFrame(
        {
            "agent": row["agent"],
            "runs": f"{row['runs']}"
            + (f" ({row['unscored']} unscored)" if row["unscored"] else ""),
            f"mean {row['metric'].replace('_', ' ')}": _interval(row, "mean"),
            "median": _interval(row, "median"),
            "difference from best": "" if row is rows[0] else _interval(row, "difference"),
            **_stopping(results, env, row["agent"]),
            "CPU s/run": numeral(row["cpu_seconds"], 2),
        }
        for row in rows
    )


def _stopping(results: FinishedRuns, env: str, agent: str) -> dict[str, str]:
    """Two more columns, where any agent has a stopping rule."""
    if "pulls_to_stop" not in (metrics := results.metrics(env)):
        return {}
    pulls = results.finals(env, agent, "pulls_to_stop")[1]
    mean = _interval(_estimate("mean", np.mean, pulls), "mean")
    if unsure := np.isinf(pulls).sum():
        mean = f"{mean} ({unsure} never stopped)".lstrip()
    share = results.finals(env, agent, "wrong")[1].mean() if "wrong" in metrics else np.nan
    return {"pulls to stop": mean, "wrong": "" if np.isnan(share) else f"{share:.2%}"}


def scores(results: FinishedRuns, envs: list[str], baseline: str | None) -> pd.DataFrame:
    standings = Standings(results, envs, baseline)
    columns = {"score": standings.score_bands()} if standings.has_regrets else {}
    columns["rank"] = standings.rank_bands()
    counts = (len(results.finals(e, a, "cpu_seconds")[0]) for e in envs for a in standings.agents)
    rows, is_single = [], min(counts) < 2  # One run shows no spread.
    for agent in standings.agents:
        row: dict[str, Any] = {"agent": agent}
        seconds = [results.finals(env, agent, "cpu_seconds")[1] for env in envs]
        for name, bands in columns.items():
            _, centre, low, high = (float(values[-1]) for values in bands[agent])
            if is_single:
                low = high = np.nan
            row |= {name: centre, f"{name}_low": low, f"{name}_high": high}
        rows.append(row | {"cpu_seconds": float(np.mean([times.mean() for times in seconds]))})
    return Summary(sorted(rows, key=lambda row: row[next(iter(columns))]))


def readable_scores(results: FinishedRuns) -> tuple[str, pd.DataFrame]:
    """A caption, and the scores over all environments as text for people."""
    standings = Standings(results, results.envs)
    caption = f"Over {len(results.envs)} environments. Lower is better."
    if standings.has_regrets:
        unit = standings.baseline or "the worst agent"
        caption += f" A score is the geometric mean of regret as a share of {unit}'s mean."
    rows: Any = scores(results, results.envs, None).to_dict("records")
    return caption, pd.DataFrame(
        {"agent": row["agent"]}
        | ({"score": _interval(row, "score")} if "score" in row else {})
        | {"mean rank": _interval(row, "rank"), "CPU s/run": numeral(row["cpu_seconds"], 2)}
        for row in rows
    )


def _interval(row: dict[str, Any], name: str) -> str:
    if np.isnan(row[name]):
        return ""
    centre, low, high = numeral(row[name]), row[f"{name}_low"], row[f"{name}_high"]
    return centre if np.isnan(low) else f"{centre} [{numeral(low, 3)}, {numeral(high, 3)}]"


def _rows(
    results: FinishedRuns, env: str, metric: str | None, baseline: str | None
) -> list[dict[str, Any]]:
    metric = metric or results.ranking_metric(env)
    finals = {agent: results.finals(env, agent, metric) for agent in results.agents(env)}
    rows: list[dict[str, Any]] = [
        {
            "env": env,
            "agent": agent,
            "metric": metric,
            "runs": len(values),
            "unscored": int(np.count_nonzero(~np.isfinite(values))),
            **_estimate("mean", np.mean, values),
            **_estimate("median", np.median, values),
        }
        for agent, (_, values) in finals.items()
    ]
    sign = 1 if results.is_less_better(env, metric) else -1
    rows.sort(key=lambda row: (row["unscored"] / row["runs"], sign * row["mean"]))
    baseline = checks.choice("baseline", baseline or rows[0]["agent"], finals)
    base_runs, base_values = finals[baseline]
    for row in rows:
        runs, values = finals[row["agent"]]
        _, own, base = np.intersect1d(runs, base_runs, return_indices=True)
        both = np.isfinite(values[own]) & np.isfinite(base_values[base])
        row |= _estimate("difference", np.mean, values[own][both] - base_values[base][both])
        row["cpu_seconds"] = float(results.finals(env, row["agent"], "cpu_seconds")[1].mean())
    return rows


def _estimate(name: str, statistic: Any, values: Array) -> dict[str, float]:
    """A statistic of the finite values, with its percentile bootstrap interval.

    Not by `scipy.stats.bootstrap`, whose import would add a third to the time of a short command.
    """
    values = values[np.isfinite(values)]
    centre = low = high = np.nan
    if len(values):
        centre = statistic(values)
    if len(values) > 1:
        rng = np.random.default_rng(0)
        chunk = max(min(RESAMPLED_AT_ONCE // len(values), RESAMPLES), 1)
        resampled = [
            statistic(rng.choice(values, (chunk, len(values))), axis=1)
            for _ in range(-(-RESAMPLES // chunk))
        ]
        low, high = np.quantile(np.concatenate(resampled), TAILS)
    return {name: float(centre), f"{name}_low": float(low), f"{name}_high": float(high)}
