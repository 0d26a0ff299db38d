"""Renaming an arm, and with it whatever names the arm."""

from urllib.parse import parse_qsl, urlencode

from sqlalchemy import Connection, select, update

from biasline.domain.errors import ConflictError
from biasline.domain.studies.contents import ArmChange
from biasline.domain.studies.run import run_label
from biasline.domain.studies.study import Study
from biasline.domain.team.accounts import User
from biasline.store.db.tables import runs, study_axes
from biasline.store.db.team_tables import findings, threads
from biasline.store.studies.removal.findings import findings_about, resting_on
from biasline.store.studies.removal.refusals import approved_refusal
from biasline.store.studies.removal.selection import Selection
from biasline.store.studies.studies import get_study, lock_study
from biasline.store.team.audit_log import record


def rename_arm(connection: Connection, user: User, key: str, change: ArmChange) -> Study:
    lock_study(connection, key)
    study, old, new = get_study(connection, key), change.arm, change.name
    members = study.on_arm(old).arm.runs
    if new == old:
        return study
    if taken := next((n for n in study.arms if n != old and n.casefold() == new.casefold()), None):
        raise ConflictError(f"The study has an arm “{taken}” already; choose another name.")
    resting = resting_on(connection, Selection(study, old, members))
    if claims := [finding.claim for finding in resting if finding.status == "approved"]:
        raise ConflictError(approved_refusal(claims))
    for run in members:
        name = f"{study.name}, {run_label(new, run.seed, run.system)}"
        connection.execute(update(runs).filter_by(id=run.id).values(arm=new, name=name))
    _rename_baselines(connection, f"{key}:{old}", f"{key}:{new}")
    _rename_in_views(connection, key, old, new)
    text = f"renamed the arm “{old}” of “{study.name}” to “{new}”"
    record(connection, user.id, "study.arm", text, key, key, {"arm": old})
    return get_study(connection, key)


def _rename_baselines(connection: Connection, old: str, new: str) -> None:
    is_named = study_axes.c.rules["baseline"].as_string() == old
    named = select(*study_axes.c["study", "key", "rules"]).where(is_named)
    for row in connection.execute(named).all():
        own = update(study_axes).filter_by(study=row.study, key=row.key)
        connection.execute(own.values(rules=row.rules | {"baseline": new}))


def _rename_in_views(connection: Connection, study: str, old: str, new: str) -> None:
    """So that comments and findings still open on their arm."""
    view = threads.c.place["view"].as_string()
    about = (threads.c.study == study) | view.contains(study, autoescape=True)
    for table, rows in (
        (threads, connection.execute(select(threads).where(about)).all()),
        (findings, findings_about(connection, [study])),
    ):
        for row in rows:
            renamed = _renamed(row.place["view"], row.study, study, old, new)
            if renamed != row.place["view"]:
                place = row.place | {"view": renamed}
                connection.execute(update(table).filter_by(id=row.id).values(place=place))


def _renamed(view: str, shown: str, study: str, old: str, new: str) -> str:
    """`view` is the query of a page of the study `shown`."""
    pairs = parse_qsl(view, keep_blank_values=True)
    keys = ["arm", "baseline", "variant"] * (shown == study)
    keys += ["other_arm"] * ((dict(pairs).get("other") or shown) == study)

    def value_of(key: str, value: str) -> str:
        first, _, arm = value.partition(":")  # STUDY:ARM, or STEP:ARM
        if arm == old and ((key, first) == ("arms", study) or (key, shown) == ("since", study)):
            return f"{first}:{new}"
        return new if key in keys and value == old else value

    return urlencode([(key, value_of(key, value)) for key, value in pairs])
