"""What `measure --layers` and `compare --layers` find and print."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from biasline.analysis.reverts import Shares
from biasline.cli.output import bars, out, print_table
from biasline.client import Client
from biasline.domain.errors import InputError, NotApplicableError
from biasline.domain.formatting import number, percent, with_interval
from biasline.domain.measures.layers import as_json, layer_label
from biasline.domain.measures.results import Estimate
from biasline.domain.measures.series import RunResults
from biasline.domain.studies.reverts import RevertedGaps

if TYPE_CHECKING:
    from biasline.measures.inputs import Inputs
    from biasline.measures.layers.report import LayerReport
    from biasline.models.base import Model

Moment = tuple[Sequence[RunResults], int]
"""An arm's seeds, and a step."""


def revert_here(earlier: "Model", later: "Model", inputs: "Inputs") -> RevertedGaps:
    from biasline.measures.layers.reverting import revert_blocks

    try:
        with bars() as progress:
            return revert_blocks(earlier, later, inputs, lambda *n: progress.show("Reverting", *n))
    except NotApplicableError as error:
        raise InputError(
            f"The blocks cannot be reverted, as {error}; leave out --layers."
        ) from None


def revert_on_server(client: Client, a: Moment, b: Moment) -> list[RevertedGaps]:
    """Each of B's seeds goes back to A's same seed, or to A's only one."""
    earlier, later = (
        {run.seed: c.id for run in runs for c in run.checkpoints if c.step == step}
        for runs, step in (a, b)
    )
    if len(earlier) == 1:
        earlier = dict.fromkeys(later, *earlier.values())
    if later.keys() - earlier.keys():
        raise InputError("--layers needs A to have B's seeds, or only one; name two runs instead.")
    asked = [client.start_revert(checkpoint, earlier[seed]) for seed, checkpoint in later.items()]
    with bars() as progress:
        for job in filter(None, (each.job for each in asked)):
            client.wait_for_job(
                job,
                lambda j: progress.show(j.stage or "Waiting for a worker", j.done, j.total),
            )
    return [gaps for each in asked if (gaps := client.revert(each.id).gaps)]


def shares_as_json(shares: Shares) -> list[dict[str, Any]]:
    return [
        {"layer": as_json(block.layer), "share_undone": block.share.value}
        | block.share.model_dump(exclude={"value"})
        | {"changed": block.differs}
        for block in shares.blocks
    ]


def print_shares(shares: Shares) -> None:
    rows = (
        [layer_label(b.layer), with_interval(b.share) if b.differs else "the same in A and B"]
        for b in shares.blocks
    )
    if shares.change.side:
        header = ["layer", "share of the change undone (95% interval)"]
        print_table("B with one layer of A", header, rows)
    out.print(shares.describe(), soft_wrap=True)


def print_layers(report: "LayerReport", cost_noun: str) -> None:
    def cell(estimate: Estimate | None, is_clear: bool | None = None) -> str:
        return with_interval(estimate) + (" *" if is_clear else "  ") if estimate else "–"

    if report.layers:
        print_table(
            "By layer (* clear, allowing for the number of layers)",
            ["layer", "stereotype gap", "probe accuracy", "reference r"],
            (
                [
                    layer_label(str(row.layer)),
                    cell(row.gap, row.shows_stereotype),
                    cell(row.probe_accuracy, row.above_chance),
                    cell(row.reference_correlation),
                ]
                for row in report.layers
            ),
        )
    if report.layer_erasure:
        print_table(
            "INLP at a layer (* clearly better than random removal)",
            ["layer", "k", "gap in predictions", "after random removal", cost_noun],
            (
                [
                    layer_label(str(row.layer)),
                    str(row.k),
                    cell(row.stereotype_gap, row.works),
                    number(row.random_gap.value),
                    percent(row.relative_perplexity - 1, 1) if row.relative_perplexity else "–",
                ]
                for row in report.layer_erasure
            ),
        )
    for verdict in report.layer_verdicts:
        out.print(verdict, soft_wrap=True)
