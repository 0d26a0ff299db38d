"""`biasline fork` and `biasline forks`."""

from collections.abc import Mapping

from biasline.analysis.attribution import signed
from biasline.analysis.forks import LABELS, OF_THE_MODEL, OF_THE_WORD, describe_state
from biasline.cli.subjects import one_run
from biasline.cli.terminal import err, out, print_json, print_table
from biasline.cli.waiting import wait_for
from biasline.client import Client
from biasline.domain.errors import InputError, unknown_name
from biasline.domain.formatting import number
from biasline.domain.studies.attribution import ForkComparison, ForkRequest


def run_fork(subject: str, fields: Mapping[str, object], axis: str | None, wait: bool) -> None:
    request = ForkRequest.parse(dict(fields))
    with Client().on_axis(axis) as client:
        run = one_run(client, subject)
        forks = client.fork(run.id, request)
        ids = [fork.id for fork in forks]
        print_json({"study": run.study, "runs": ids})
        for fork in forks:
            err.print(f"{fork.id}: {fork.arm}")
        if wait:
            wait_for(client, run.study, forks=ids)
        err.print(f"To compare them: biasline forks {run.id} [--word WORD]")


def run_forks(subject: str, word: str | None, axis: str | None, as_json: bool) -> None:
    with Client().on_axis(axis) as client:
        run = one_run(client, subject)
        targets = client.study(run.study).axis.targets
        if word is not None and word not in targets:
            raise InputError(unknown_name("target word", word, targets))
        branches = client.forks(run.id, word)
    if as_json:
        print_json({"forks": [branch.model_dump(mode="json") for branch in branches]})
        return
    if not branches:
        out.print("The run has no fork; start one with `biasline fork`.")
    for branch in branches:
        out.print(branch.run.arm, style="bold")
        out.print(f"{branch.run.id}: {describe_state(branch)}")
        names = [name for name in (*OF_THE_WORD, *OF_THE_MODEL) if name in branch.start]
        header = ["", "At its start", "At its end", "Minus the control"]
        print_table("", header, [_row(branch, name, word) for name in names])
    if branches and word:
        out.print("A relative bias is the word's minus the mean of the other target words.")


def _row(branch: ForkComparison, name: str, word: str | None) -> list[str]:
    label, digits = LABELS[name]
    end, difference = branch.end.get(name), branch.difference.get(name)
    return [
        f"{label} of “{word}”" if name in OF_THE_WORD else label,
        number(branch.start[name], digits),
        "" if end is None else number(end, digits),
        "" if difference is None else signed(difference, digits),
    ]
