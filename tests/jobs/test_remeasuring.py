"""Older results are marked and judge nothing, and any result can be measured again."""

import csv
import json
from contextlib import closing

import pytest
from sqlalchemy import select, update

from biasline.dashboard.components.study_header import notices
from biasline.domain.errors import ConflictError
from biasline.domain.measures.catalogue import START_TOKEN, WINDOW_START
from biasline.domain.measures.results import Signature
from biasline.domain.settings import Settings
from biasline.domain.studies.run import ACTIVE
from biasline.domain.team.review import Place
from biasline.figures.pages.base import PageData
from biasline.figures.pages.cautions import ranked_cautions
from biasline.figures.pages.registry import PAGES
from biasline.figures.pages.url_state import View
from biasline.store.db.migrate import open_store
from biasline.store.db.queries import insert_new
from biasline.store.db.tables import checkpoints, results, scalars, signatures
from biasline.store.db.team_tables import findings
from biasline.store.studies.runs import touch
from biasline.store.team.findings import count_results
from tests.support.models import TEXT
from tests.support.server import eventually, refusal, run_cli, train_small
from tests.support.team import draft
from tests.support.transformers import save

STS, WRONG = "mean_abs_sts_bias", 0.00123
RULE = f"{STS} <= 10"


@pytest.fixture
def store(server):
    with closing(open_store(Settings(home=server.home))) as store:
        yield store


@pytest.fixture
def imported(server, client, templates_file, tmp_path):
    def imported(*flags, steps=(1, 2)):
        for step in steps:
            save(tmp_path / "run" / f"step{step}", seed=step)
        (valid := tmp_path / "valid.txt").write_text("\n".join(TEXT))
        texts = ("--templates", templates_file, "--valid", valid)
        sources = [tmp_path / "run" / f"step{step}" for step in steps]
        done = run_cli("import", *sources, *texts, "--no-sweep", "--wait", *flags, url=server.url)
        assert done.returncode == 0, done.stderr
        return client.study(json.loads(done.stdout)["study"])

    return imported


def results_of(study):
    subjects = select(checkpoints.c.id).filter_by(run=study.runs[0].id)
    return (
        select(results.c.id, signatures.c.definition)
        .join(signatures)
        .where(results.c.subject.in_(subjects))
    )


def spoil(store, study, quantity):
    with store.write() as connection:
        touch(connection, study.runs[0].id)
        own = [row.id for row in connection.execute(results_of(study))]
        wrong = update(scalars).where(scalars.c.result.in_(own), scalars.c.name == quantity)
        connection.execute(wrong.values(value=WRONG))


def make_older(store, study):
    """As version 1 stored them: with no start token in the signature, and other numbers."""
    spoil(store, study, STS)
    with store.write() as connection:
        touch(connection, study.runs[0].id)
        for key, definition in connection.execute(results_of(study)).all():
            for name in (START_TOKEN, WINDOW_START):
                definition["settings"].pop(name, None)
            old = Signature.model_validate(definition | {"version": 1})
            row = {"digest": old.digest(), "measure": old.measure, "definition": old.model_dump()}
            insert_new(connection, signatures, **row)
            connection.execute(update(results).filter_by(id=key).values(signature=old.digest()))


def drop_weights(store, study, *steps):
    with store.write() as connection:
        touch(connection, study.runs[0].id)
        gone = update(checkpoints).filter_by(run=study.runs[0].id)
        connection.execute(gone.where(checkpoints.c.step.in_(steps)).values(weights=None))


def curve(client, study, quantity=STS, **more):
    return {p.step: p.value for p in client.series(study.runs[0].id, quantity, **more).points}


def exported(client, study):
    rows = csv.DictReader(b"".join(client.export(study.id)).decode().splitlines())
    return [row for row in rows if row["measure"] in (STS, f"{STS}_v1")]


def page_text(client, study):
    source = PageData(client, client.study(study.id), View())
    banner, _ = ranked_cautions(source, PAGES[""], PAGES[""].content(source))
    return str(notices(source, banner))


def remeasure(server, subject, *flags):
    done = run_cli("remeasure", subject, "--wait", *flags, url=server.url)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_older_results_are_marked_judge_nothing_and_are_measured_again(
    imported, server, client, store
):
    study, current = imported(), imported()
    right, place = curve(client, study), Place(study=study.id, page="", chart="sts")
    assert "read after the start token <|endoftext|>" in client.methods(place).paragraph
    assert "older" not in page_text(client, study)
    assert client.remeasure(study.id, older=True).jobs == []
    make_older(store, study)

    series = client.series(study.runs[0].id, STS)
    assert (series.older, series.label) == (True, "Mean absolute STS bias (older version)")
    assert curve(client, study) == {1: WRONG, 2: WRONG}
    assert not client.series(study.runs[0].id, "reference_correlation").older
    assert "are of an older version" in (text := page_text(client, study))
    assert f"/studies/{study.id}/remeasure" in text
    paragraph = client.methods(place).paragraph
    assert "with no special tokens" in paragraph
    assert "sts_bias (version 1)" in paragraph
    assert {(row["measure"], row["older"].lower()) for row in exported(client, study)} == {
        (STS, "true"),
    }
    assert all("older version 1" in row["warnings"] for row in exported(client, study))
    checked = run_cli("check", study.id, "--rule", RULE, url=server.url)
    assert (checked.returncode, f"remeasure {study.id}" in checked.stderr) == (2, True)
    assert client.check(current.id, [f"{STS} >= baseline"], study.id).outcome == "undecided"
    assert client.check(study.id, ["reference_correlation <= 1"]).outcome == "passed"
    for other in (current, study):
        differences = {
            d.measure: d.difference for d in client.comparison(study.id, other.id).differences
        }
        assert "older version" in differences[STS].reason
        assert differences["reference_correlation"].value == 0
    assert "STS" not in client.overview(study.id).model_dump_json()

    assert remeasure(server, study.id, "--older")["checkpoints"] == 2
    assert curve(client, study) == right
    assert curve(client, study, signature=series.signature) == {1: WRONG, 2: WRONG}
    assert "older" not in page_text(client, study)
    assert client.check(study.id, [RULE]).outcome == "passed"
    values = {
        (row["measure"], int(row["step"])): float(row["value"]) for row in exported(client, study)
    }
    assert values == {(n, s): v for s in right for n, v in ((STS, right[s]), (f"{STS}_v1", WRONG))}


def test_without_weights_the_older_results_stay_and_the_user_is_told(
    imported, server, client, store, tmp_path
):
    study = imported(steps=(1, 2, 3))
    right = curve(client, study)
    make_older(store, study)
    (bundle := tmp_path / "old.biasline").write_bytes(b"".join(client.export(study.id, "bundle")))
    moved = client.import_bundle(client.upload(bundle).id)
    assert "results stay as they are" in refusal(run_cli("remeasure", moved.id, url=server.url))
    assert curve(client, moved) == dict.fromkeys(right, WRONG)
    assert "the weights are not kept" in (text := page_text(client, moved).lower())
    assert "remeasure" not in text

    drop_weights(store, study, 1, 2)
    started = remeasure(server, study.runs[0].id)
    assert (started["checkpoints"], started["without_weights"]) == (1, 2)
    assert curve(client, study) == {3: right[3]}
    assert "At 2 checkpoints there are only results of an older" in page_text(client, study)
    assert client.check(study.id, [RULE]).outcome == "passed"
    assert client.check(study.id, [RULE], step=1).outcome == "undecided"
    assert len([row for row in exported(client, study) if float(row["value"]) == WRONG]) == 3
    with pytest.raises(ConflictError, match="pruned"):
        client.remeasure(study.id, older=True)


def test_a_checkpoint_that_joins_an_older_study_is_judged_but_not_drawn_with_it(
    imported, client, store
):
    make_older(store, study := imported())
    imported("--run", study.runs[0].id, steps=(3,))
    assert curve(client, study) == {1: WRONG, 2: WRONG}
    assert client.check(study.id, [RULE]).outcome == "passed"


def test_a_wrong_number_of_the_current_version_is_replaced_and_a_finding_keeps_it(
    imported, server, client, store
):
    study = imported(steps=(1,))
    client.sweep(client.checkpoints(study.runs[0].id).items[0].id, ["leace"])
    client.apply_axis(study.id, "age@1")
    eventually(lambda: not client.jobs(study.id, ACTIVE).items)
    names = ("reference_correlation", STS, "leace_spread")
    views = [(on, name) for on in (client, client.on_axis("age@1")) for name in names]
    right = [curve(on, study, name) for on, name in views]
    for name in names:
        spoil(store, study, name)
    finding = draft(client, study, page="", chart="sts")
    for _ in range(2):
        remeasure(server, study.id)
        assert [curve(on, study, name) for on, name in views] == right
    after = client.finding(finding.id)
    assert (after.fingerprint, after.drawing) == (finding.fingerprint, finding.drawing)
    assert after.superseded == "today's chart has other numbers"
    with store.read() as connection:
        evidence = select(scalars.c.value).where(scalars.c.result.in_(after.results))
        assert connection.scalars(evidence.filter_by(name=STS)).all() == [WRONG]


def test_results_stay_but_judge_nothing_while_they_cannot_be_measured_again(
    imported, server, client, store
):
    study = imported(steps=(4,))
    right = curve(client, study)
    with store.write() as connection:
        lost = update(checkpoints).filter_by(run=study.runs[0].id).values(weights="0" * 64)
        connection.execute(lost)
    done = run_cli("remeasure", study.id, "--wait", url=server.url)
    assert done.returncode
    assert "keeps some of its earlier results" in done.stderr
    assert curve(client, study) == right
    assert client.check(study.id, [RULE]).outcome == "undecided"


def test_a_finding_from_before_the_correction_is_flagged(imported, client, store):
    make_older(store, study := imported(steps=(1,)))
    finding = draft(client, study, page="", chart="sts")
    assert any("older version" in caution for caution in finding.drawing.cautions)
    assert client.finding(finding.id).superseded is None
    with store.write() as connection:  # as it was pinned then, and as the migration leaves it
        drawing = finding.drawing.model_dump(mode="json") | {"cautions": [], "methods": ""}
        then = update(findings).filter_by(id=finding.id).values(drawing=drawing, results_seen=-1)
        connection.execute(then)
    assert "older version" in client.finding(finding.id).superseded


def test_a_start_token_that_was_set_holds_for_the_whole_study(imported, server, client, tmp_path):
    study, usual = imported("--start-token", "a", steps=(1,)), imported(steps=(1,))
    imported("--run", study.runs[0].id, steps=(2,))
    before = curve(client, study)
    assert len(before) == 2
    assert before[1] != curve(client, usual)[1]
    other = save(tmp_path / "step3", seed=3)
    flags = ("--run", study.runs[0].id, "--start-token", "b")
    assert "another start token" in run_cli("import", other, *flags, url=server.url).stderr
    remeasure(server, study.id)
    assert curve(client, study) == before
    differences = {
        d.measure: d.difference for d in client.comparison(study.id, usual.id).differences
    }
    assert "different start tokens" in differences[STS].reason
    debiased = client.debias(client.checkpoints(study.runs[0].id).items[0].id)
    assert b"--start-token=a" in b"".join(client.debiased_file(debiased.id))


def test_a_study_that_was_trained_here_comes_out_the_same(
    server, client, store, corpus_file, templates_file
):
    settings = {"width": 8, "max_tokens": 5_000, "checkpoints": 2, "valid_tokens": 100}
    study = train_small(client, corpus_file, templates_file, True, settings)
    right = sorted(b"".join(client.export(study.id)).splitlines())
    with store.read() as connection:
        before = count_results(connection, study.id)
    assert client.remeasure(study.id, older=True).jobs == []
    spoil(store, study, "perplexity")
    remeasure(server, study.id)
    assert sorted(b"".join(client.export(study.id)).splitlines()) == right
    with store.read() as connection:
        assert count_results(connection, study.id) == 2 * before
