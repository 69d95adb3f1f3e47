"""Twelve real tables: Classline's defaults, and on the plain ones AutoGluon. Each has one core.

Usage: python -m benchmarks.tables FOLDER AUTOGLUON_PYTHON [TABLE ...]

FOLDER holds NAME/train.csv.xz and NAME/test.csv.xz. AutoGluon needs an environment of its own:
    python -m venv ENV
    ENV/bin/pip install "autogluon.tabular[lightgbm,catboost,fastai,tabm,realmlp]==1.6.3"
"""

import json
import re
import sys
from functools import partial
from pathlib import Path
from statistics import geometric_mean

from benchmarks.harness import best_scores, measure, on_each_core, say, scratch_project

# Each with its label.
PLAIN = {
    "shelter": "outcome_type",
    "coupons": "Y",
    "adult": "target",
    "shoppers": "Revenue",
    "white_wine": "quality",
    "students": "Target",
    "bank_marketing": "y",
    "churn": "Churn",
    "german_credit": "default",
}
WITH_TEXT = {
    "banking_cards": "category",
    "clothing_reviews": "Recommended IND",
    "midwest_survey": "census_region",
}
LABELS = PLAIN | WITH_TEXT
# AutoGluon's time limits, in units of Classline's whole `dvc repro` on the same table.
LIMITS = (1, 3)
IMPORTS = """
import pandas, time
started = time.process_time()
import scipy.optimize, {}
print(time.process_time() - started)
"""
Figures = dict[str, float]


def main(folder: str, peer: str, *chosen: str) -> None:
    tables = [Path(folder).resolve() / name for name in chosen or LABELS]
    ours = dict(zip(tables, on_each_core(_classline, tables), strict=True))
    plain = {table: figures for table, figures in ours.items() if table.name in PLAIN}
    for limit in LIMITS if plain else []:
        theirs = on_each_core(partial(_autogluon, peer, limit), plain.items())
        pairs = list(zip(plain.values(), theirs, strict=True))
        say(
            f"over AutoGluon's at {limit} times the time",
            log_loss=geometric_mean(a["log_loss"] / b["log_loss"] for a, b in pairs),
            error=geometric_mean(a["error"] / b["error"] for a, b in pairs),
            cpu_seconds=sum(a["cpu_seconds"] for a, _ in pairs)
            / sum(b["cpu_seconds"] for b in theirs),
        )


def add_table(project: Path, table: Path) -> None:
    files = table / "train.csv.xz", "--test", table / "test.csv.xz"
    measure("classline", "add", *files, "--label", LABELS[table.name], cwd=project)


def _autogluon(peer: str, limit: int, table_and_ours: tuple[Path, Figures]) -> Figures:
    table, ours = table_and_ours
    script = Path(__file__).with_name("autogluon_peer.py")
    seconds = round(limit * ours["repro_seconds"])
    output = measure(peer, script, table, PLAIN[table.name], str(seconds)).output
    figures = json.loads(output.splitlines()[-1])
    say(f"{table.name}, AutoGluon in {seconds} s", **figures)
    return figures


def _classline(table: Path) -> Figures:
    """As AutoGluon's, the time of the fits is without importing their libraries."""
    libraries = {"mlp": "keras, tf2onnx, onnxruntime"}
    with scratch_project() as project:
        add_table(project, table)
        run = measure("dvc", "repro", cwd=project)
        best = best_scores(project)
    fits = dict(re.findall(r"Fitted (\w+) in \S+ s, with (\S+) s of CPU", run.output))
    needed = [libraries.get(name, "sklearn.linear_model") for name in fits if name != "ensemble"]
    imports = {
        text: float(measure(sys.executable, "-c", IMPORTS.format(text)).output)
        for text in set(needed)
    }
    figures = {
        "log_loss": best["log_loss"],
        "error": 1 - best["accuracy"],
        "cpu_seconds": sum(map(float, fits.values())) - sum(imports[text] for text in needed),
        "repro_seconds": run.seconds,
    }
    say(table.name, **figures, **fits)
    return figures


if __name__ == "__main__":
    main(*sys.argv[1:])
