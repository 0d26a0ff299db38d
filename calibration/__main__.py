"""Run the experiments, and print the table of docs/methods.md: `python -m calibration`."""

import argparse
import sys
from collections import defaultdict
from statistics import fmean

import torch
from threadpoolctl import threadpool_limits

from calibration import benchmarks, embeddings, layers, models, predictions, translation
from calibration.trials import Row, run

EXPERIMENTS = [
    each
    for part in (predictions, embeddings, benchmarks, translation, models, layers)
    for each in part.EXPERIMENTS
]
CASES = {1: (600, 400), 2: (200, 100), 3: (200, 40)}
"""Null cases and planted ones, by an experiment's cost."""


def _line(verdict: str, name: str, row: Row) -> str:
    alarms = f"{row.alarms / len(row.null):.1%} of {len(row.null):,}"
    power = "" if row.power is None else f"{row.power:.0%}"
    coverage = f"{fmean(row.covered):.0%}" if row.covered else ""
    return f"| {verdict} | {name} | {alarms} | {power} | {coverage} |"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="Only experiments with one of these in the name.")
    parser.add_argument("--cases", type=int, help="At most so many of each kind.")
    asked = parser.parse_args()
    torch.set_num_threads(1)
    lines, missed = defaultdict(list), []
    for each in EXPERIMENTS:
        if asked.names and not any(part in each.name for part in asked.names):
            continue
        with threadpool_limits(1):
            rows = run(each, *(min(count, asked.cases or count) for count in CASES[each.cost]))
        for verdict, row in rows.items():
            lines[verdict].append(_line(verdict, each.name, row))
            missed += [f"{verdict}, {each.name}: {goal}" for goal in row.misses]
            print(lines[verdict][-1], file=sys.stderr, flush=True)
    print("| verdict | cases | false alarms | power | coverage |\n|---|---|---|---|---|")
    print("\n".join(line for own in lines.values() for line in own))
    for miss in missed:
        print(f"Missed the goal: {miss}", file=sys.stderr)
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main())
