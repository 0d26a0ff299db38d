"""The findings that rest on what is being removed or renamed."""

from collections.abc import Collection, Sequence
from typing import Any
from urllib.parse import parse_qsl

from sqlalchemy import Connection, Row, select, update

from biasline.store.db.tables import rankings, results
from biasline.store.db.team_tables import findings
from biasline.store.studies.removal.selection import Selection, removed_reverts
from biasline.store.team.audit_log import SYSTEM, record
from biasline.store.team.findings import showing

_FORK_CHARTS = ("forks", "outcomes")
"""Their drawings name the parent's run, and not its forks."""


def findings_about(connection: Connection, ids: Collection[str]) -> Sequence[Row[Any]]:
    about = select(findings).where(showing(ids)).order_by(findings.c.created_at)
    return connection.execute(about).all()


def resting_on(connection: Connection, chosen: Selection) -> list[Row[Any]]:
    """A finding does not rest on a checkpoint that came after it."""
    gone = set(connection.scalars(select(results.c.id).where(chosen.results)))
    ranked = set(connection.scalars(select(rankings.c.id).where(chosen.rankings)))
    reverted = removed_reverts(connection, chosen)
    # Reported values have no ids, so any of the run's may be in the chart.
    unseen = [run.id for run in [chosen.owner] if run and run.family == "unknown"]
    parents = {run.fork.parent for run in (*chosen.named, *chosen.forks) if run.fork}

    def rests(finding: Row[Any]) -> bool:
        view, chart = dict(parse_qsl(finding.place["view"])), finding.place["chart"]
        shown = set(finding.drawing["runs"])
        is_own = finding.study == chosen.study.id
        return bool(
            shown & {*chosen.runs, *unseen}
            or gone.intersection(finding.results)
            or (chosen.axis and is_own and view.get("axis") == chosen.axis.key)
            or view.get("ranking") in ranked
            or (chart in _FORK_CHARTS and shown & parents)
            or (chart == "revert" and not chosen.axis and shown & {row.run for row in reverted})
        )

    about = findings_about(connection, {chosen.study.id, *(row.study for row in reverted)})
    return [finding for finding in about if rests(finding)]


def flag(connection: Connection, chosen: Selection, resting: Sequence[Row[Any]]) -> None:
    """Before the rows go. A finding keeps its chart, and says that the study has moved on."""
    gone = set(connection.scalars(select(results.c.id).where(chosen.results)))
    why = f"{chosen.subject} has been removed from the study"
    for finding in resting:
        kept = [result for result in finding.results if result not in gone]
        own = update(findings).filter_by(id=finding.id)
        connection.execute(own.values(results=kept, superseded=why))
        text = f"flagged “{finding.claim}” as superseded: {why}"
        record(connection, SYSTEM.id, "finding.superseded", text, finding.study, finding.id)
    # The others are drawn again when their count of results moves, and adding could now undo that.
    ids = [finding.id for finding in findings_about(connection, [chosen.study.id])]
    connection.execute(update(findings).where(findings.c.id.in_(ids)).values(results_seen=-1))
