"""Added measures, ordered arms, adapters, a row for every axis, typed jobs, and measuring again."""

from urllib.parse import parse_qs

import sqlalchemy as sa
from alembic import op

from biasline.domain.axes.axis import Axis
from biasline.domain.studies.study import AxisEntry

revision = "0008"
down_revision = "0007"

Json = sa.JSON(none_as_null=True)
# Where each kind of job now keeps what its `measure` column held.
_PARAMETERS = {
    "measure": "measure",
    "sweep": "measure",
    "translate": "request",
    "debias": "debiased",
    "trace": "trace",
}


def upgrade() -> None:
    _add_columns()
    _add_measure_tables()
    _add_reverts_and_rankings()
    _move_first_axes()
    _type_jobs()
    _recheck_findings_on_causal_models()
    _name_old_defaults()


def _add_columns() -> None:
    for table, name, kind, default in (
        ("runs", "left_out", Json, "{}"),
        ("runs", "arm_order", sa.Integer(), "0"),
        ("runs", "drop_weights", sa.Boolean(), sa.false()),
        ("results", "doubted", sa.Boolean(), sa.false()),
        ("arrays", "columns", Json, "[]"),
        ("jobs", "parameters", Json, "{}"),
        ("workers", "measures", Json, "[]"),
    ):
        op.add_column(table, sa.Column(name, kind, nullable=False, server_default=default))
    op.add_column("runs", sa.Column("named_seed", sa.BigInteger))
    op.add_column("runs", sa.Column("base", sa.Text))
    op.add_column("checkpoints", sa.Column("base_weights", sa.Text))
    op.add_column("study_axes", sa.Column("rules", Json))
    op.add_column("results", sa.Column("former_subject", sa.Text))
    op.create_index("ix_results_former_subject", "results", ["former_subject"])


def _add_measure_tables() -> None:
    op.create_table(
        "measures",
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("definition", Json, nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_measures"),
    )
    op.create_table(
        "study_measures",
        sa.Column("study", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("position", sa.Integer, nullable=False),
        sa.Column("definition", Json, nullable=False),
        sa.Column("benchmark", sa.LargeBinary),
        sa.PrimaryKeyConstraint("study", "name", name="pk_study_measures"),
        sa.ForeignKeyConstraint(["study"], ["studies.id"], name="fk_study_measures_study"),
    )
    op.create_table(
        "reported",
        sa.Column("run", sa.Text, nullable=False),
        sa.Column("quantity", sa.Text, nullable=False),
        sa.Column("step", sa.BigInteger, nullable=False),
        *(sa.Column(name, sa.Double) for name in ("value", "low", "high")),
        sa.Column("writes", sa.Integer, nullable=False),
        sa.PrimaryKeyConstraint("run", "quantity", "step", name="pk_reported"),
        sa.ForeignKeyConstraint(["run"], ["runs.id"], name="fk_reported_run"),
    )


def _add_reverts_and_rankings() -> None:
    ends = ("checkpoint", "earlier")
    op.create_table(
        "reverts",
        *(sa.Column(name, sa.Text, nullable=False) for name in ("id", *ends, "axis")),
        sa.Column("gaps", Json),
        sa.PrimaryKeyConstraint("id", name="pk_reverts"),
        *(sa.ForeignKeyConstraint([n], ["checkpoints.id"], name=f"fk_reverts_{n}") for n in ends),
    )
    op.create_index("ix_reverts_checkpoint", "reverts", ["checkpoint"])
    op.create_table(
        "rankings",
        *(sa.Column(n, sa.Text, nullable=False) for n in ("id", "run", "axis", "name", "file")),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("start", "end")),
        *(sa.Column(name, sa.Text) for name in ("word", "field")),
        *(sa.Column(name, Json) for name in ("outcome", "quotes")),
        sa.Column("pushes", sa.LargeBinary),
        sa.PrimaryKeyConstraint("id", name="pk_rankings"),
        sa.ForeignKeyConstraint(["run"], ["runs.id"], name="fk_rankings_run"),
    )
    op.create_index("ix_rankings_run", "rankings", ["run"])


def _table(name: str, *plain: str, json: tuple[str, ...] = ()) -> sa.TableClause:
    return sa.table(name, *map(sa.column, plain), *(sa.column(each, Json) for each in json))


def _move_first_axes() -> None:
    """Jobs of language models said null for the first axis, and now name it like any other."""
    moved = ("axis", "templates", "sentences")
    studies = _table("studies", "id", json=(*moved, "guards", "translation"))
    axes = _table("study_axes", "study", "key", "position", json=(*moved, "entry", "rules"))
    runs, jobs = _table("runs", "id", "study"), _table("jobs", "run", "kind", "axis")
    connection = op.get_bind()
    for study in connection.execute(sa.select(studies)).all():
        entry = AxisEntry.of(Axis.model_validate(study.axis))
        row = {"study": study.id, "key": entry.key, "position": 0, "entry": entry.model_dump()}
        connection.execute(axes.insert().values(row | {n: study._mapping[n] for n in moved}))
        for key, rules in (study.guards or {}).items():
            connection.execute(axes.update().filter_by(study=study.id, key=key).values(rules=rules))
        if not study.translation:
            own = jobs.c.run.in_(sa.select(runs.c.id).filter_by(study=study.id))
            unnamed = jobs.update().where(own, jobs.c.axis.is_(None), jobs.c.kind != "train")
            connection.execute(unnamed.values(axis=entry.key))
    for name in (*moved, "guards"):
        op.drop_column("studies", name)


def _type_jobs() -> None:
    jobs, connection = _table("jobs", "kind", "measure", json=("parameters",)), op.get_bind()
    build = (
        sa.func.json_object if connection.dialect.name == "sqlite" else sa.func.json_build_object
    )
    for kind, name in _PARAMETERS.items():
        named = jobs.update().filter_by(kind=kind).where(jobs.c.measure.is_not(None))
        connection.execute(named.values(parameters=build(sa.cast(name, sa.Text), jobs.c.measure)))
    op.drop_column("jobs", "measure")
    op.alter_column("jobs", "claim", new_column_name="lease")
    op.drop_index("ix_jobs_status_lane_turn", "jobs")
    op.alter_column("jobs", "turn", new_column_name="priority")
    op.create_index("ix_jobs_status_lane_priority", "jobs", ["status", "lane", "priority"])


def _recheck_findings_on_causal_models() -> None:
    """Their measures have been corrected, so these findings are compared with today's charts."""
    runs = _table("runs", "study", json=("model",))
    findings = _table("findings", "study", "other_study", "results_seen")
    causal = sa.select(runs.c.study).where(runs.c.model["family"].as_string() == "causal")
    affected = findings.c.study.in_(causal) | findings.c.other_study.in_(causal)
    op.execute(findings.update().where(affected).values(results_seen=-1))


def _name_old_defaults() -> None:
    """These defaults have changed, and a comment or a finding must open on what its writer saw."""
    connection = op.get_bind()
    for table in (_table(name, "id", json=("place",)) for name in ("threads", "findings")):
        for key, place in connection.execute(sa.select(table)).all():
            old = {"band": "range"}
            if place["page"] == "occupations":
                old |= {"x": "embedding_bias", "map": "embedding_bias"}
            if place["page"] == "word":
                old |= {"towards": "both"}
            given = parse_qs(place["view"], keep_blank_values=True)
            added = [f"{name}={value}" for name, value in old.items() if name not in given]
            view = "&".join(filter(None, [place["view"], *added]))
            if len(view) <= 8_000:  # the limit of a view
                connection.execute(
                    table.update().filter_by(id=key).values(place=place | {"view": view})
                )
