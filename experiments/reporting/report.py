"""Results as one self-contained HTML page, or as a notebook's output."""

import base64
import io
import os
from pathlib import Path
from typing import Any

from banditarium.experiments.reporting import pages
from banditarium.experiments.reporting.finished_runs import FinishedRuns
from banditarium.experiments.reporting.plots import plot
from banditarium.experiments.reporting.standings import Standings
from banditarium.experiments.reporting.tables import readable, readable_scores
from banditarium.experiments.storage.files import write_atomically


def write_report(results: FinishedRuns, path: str | os.PathLike[str]) -> None:
    sections = _overall(results) + [
        _section(results, env, _kinds(results, env)) for env in results.envs
    ]
    records = results.manifest.envs
    swept = [env for env in results.envs if records[env].swept]
    study = _image(results, "study", swept) if swept else None
    manifest = results.manifest
    agents = [(label, record.settings) for label, record in manifest.agents.items()]
    page = pages.render("report", sections=sections, study=study, manifest=manifest, agents=agents)
    write_atomically(Path(path), page.encode())


def fragment(results: FinishedRuns) -> str:
    sections = [_section(results, env, _kinds(results, env)[:1]) for env in results.envs]
    return pages.render("sections", sections=_overall(results) + sections)


def _overall(results: FinishedRuns) -> list[dict[str, Any]]:
    if not results.has_standings:
        return []
    kinds = ["rank"] + ["targets"] * Standings(results, results.envs).has_regrets
    return [_filled(results, "All environments", *readable_scores(results), kinds, results.envs)]


def _kinds(results: FinishedRuns, env: str) -> list[str]:
    """The plots worth showing, the most telling first."""
    metrics = results.metrics(env)
    kinds = [
        results.ranking_metric(env),
        "cumulative_regret",
        "equilibrium_gap",
        "completed",
        "violations",
    ]
    if "simple_regret" not in metrics or "optimal" in metrics:
        kinds += ["reward", "optimal"]
    kinds = [kind for kind in dict.fromkeys(kinds) if kind in metrics and kind != "total_reward"]
    is_swept = any(results.manifest.agents[agent].swept for agent in results.agents(env))
    return ["study", *kinds] if is_swept and not results.manifest.envs[env].swept else kinds


def _section(results: FinishedRuns, env: str, kinds: list[str]) -> dict[str, Any]:
    settings = results.manifest.envs[env].settings
    return _filled(results, env, settings, readable(results, env), kinds, [env])


def _filled(
    results: FinishedRuns, label: str, caption: str, table: Any, kinds: list[str], envs: list[str]
) -> dict[str, Any]:
    return {
        "label": label,
        "caption": caption,
        "columns": list(table.columns),
        "rows": table.to_numpy().tolist(),
        "images": {kind.replace("_", " "): _image(results, kind, envs) for kind in kinds},
    }


def _image(results: FinishedRuns, kind: str, envs: list[str]) -> str:
    image = io.BytesIO()
    plot(results, kind, envs, None, None).savefig(image, format="png", dpi=130)
    return "data:image/png;base64," + base64.b64encode(image.getvalue()).decode()
