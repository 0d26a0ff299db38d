"""Renaming and removing what a study holds, through the API, on SQLite and on PostgreSQL."""

import json
from dataclasses import dataclass

import pytest
from playwright.sync_api import expect
from sqlalchemy import func, insert, select, update

from biasline.cli.progress import wait_for
from biasline.cli.server import serving
from biasline.client import Client
from biasline.domain.errors import ConflictError, ForbiddenError, NotFoundError
from biasline.domain.measures.rules import RuleSet
from biasline.domain.studies.study import Study
from biasline.domain.team.review import FindingRequest
from biasline.store.blobs.ownership import references
from biasline.store.db.tables import checkpoints, jobs, rankings, results, runs, scalars
from biasline.store.maintenance.gc import collect
from biasline.store.queue.leases import LeaseLostError, take
from tests.support.axes import AGE
from tests.support.browser import signed_in, write
from tests.support.models import QUICK, planted
from tests.support.results import bundle_of, send_bundle
from tests.support.screens import look
from tests.support.server import eventually, refusal, run_cli, train_small
from tests.support.team import Team, approved, decide, draft, with_accounts

PHONE = {"width": 390, "height": 800}


@dataclass
class Lab:
    """`trained` has a second axis, a trace and a fork, and `imported` two checkpoints."""

    team: Team
    client: Client
    trained: Study
    imported: Study
    translation: Study

    def rows(self, table, **where):
        with self.team.store.read() as connection:
            return connection.execute(select(table).filter_by(**where)).all()

    def change(self, statement):
        with self.team.store.write() as connection:
            connection.execute(statement)

    def cli(self, *arguments):
        return run_cli(*arguments, url=self.team.url, token=self.team.tokens["student"])


@pytest.fixture
def lab(filled, tmp_path):
    ids = json.loads((tmp_path / "sample" / "expected.json").read_text())["studies"]
    with serving(filled.settings) as url:
        team = with_accounts(url, filled)
        with team.client("student") as client:
            yield Lab(team, client, **{kind: client.study(key) for kind, key in ids.items()})


@pytest.fixture
def seeds(lab, tmp_path):
    """Sends a bundle whose arm `a` has two seeds that differ, and whose arm `b` has one."""
    bundles = [bundle_of([planted(seed)], inputs=QUICK, sweeps=()) for seed in range(3)]
    places = [{"arm": "a", "seed": 0}, {"arm": "a", "seed": 1}, {"arm": "b", "seed": 0}]
    members = [b.runs[0].model_copy(update=p) for b, p in zip(bundles, places, strict=True)]
    bundle = bundles[0].model_copy(update={"runs": members})
    return lambda: send_bundle(lab.client, bundle, tmp_path)


def second_seed(lab, study):
    """A run with no checkpoint, so that the first is not the study's last."""
    [row] = lab.rows(runs, id=study.runs[0].id)
    lab.change(insert(runs).values({**row._mapping, "id": "run-second", "seed": 9}))


def orphans(lab):
    """Results of no checkpoint and no corpus, and values of no result."""
    with lab.team.store.read() as connection:
        subject = func.coalesce(results.c.former_subject, results.c.subject)
        lost = subject.not_in(select(checkpoints.c.id)) & ~subject.startswith("corpus-")
        values = select(scalars.c.name).where(scalars.c.result.not_in(select(results.c.id)))
        return [*connection.scalars(select(results.c.id).where(lost)), *connection.scalars(values)]


def test_a_removed_seed_leaves_every_number_that_was_pooled_over_it(lab, seeds):
    client, study = lab.client, seeds()
    quantity, (first, second) = "mean_abs_embedding_bias", study.arms["a"].runs
    [own] = client.series(first.id, quantity).points
    [pooled] = client.band(study.id, quantity).points
    assert pooled.value != pytest.approx(own.value)
    client.series(second.id, quantity)  # the server now keeps these answers
    gap = client.studies(study.id).items[0].gap

    preview = client.removal(study.id, "run", second.id)
    assert preview.notes == ["The intervals and verdicts of “a” will rest on 1 seed."]
    assert client.remove(study.id, "run", second.id) == preview
    assert client.band(study.id, quantity).points[0].value == pytest.approx(own.value)
    assert (gap.seeds, client.studies(study.id).items[0].gap.seeds) == (2, 1)
    with pytest.raises(NotFoundError):
        client.series(second.id, quantity)
    entry = client.activity(study.id).items[0]
    assert (entry.actor.name, entry.text) == ("student", f"removed a, seed 1 from “{study.name}”")
    assert not orphans(lab)
    again = seeds()  # the bundle is still the way to get the seed back
    assert (again.id != study.id, len(again.runs)) == (True, 3)


def test_an_approved_finding_keeps_what_it_rests_on_and_others_keep_opening(lab, seeds):
    client, study = lab.client, seeds()
    signed = approved(lab.team, study, claim="Signed", view="arm=b")
    unsigned = draft(client, study, "Unsigned", view="arm=a")
    with pytest.raises(ConflictError, match="approved finding rests on it: “Signed”"):
        client.remove(study.id, "arm", "b")
    with pytest.raises(ConflictError, match="Signed"):
        client.rename_arm(study.id, "b", "c")
    with pytest.raises(ForbiddenError):
        lab.team.client("guest").remove(study.id, "arm", "a")

    assert "Unsigned" in client.remove(study.id, "arm", "a").notes[0]
    kept = client.finding(unsigned.id)
    assert kept.superseded == "the arm “a” has been removed from the study"
    assert (kept.drawing, kept.fingerprint) == (unsigned.drawing, unsigned.fingerprint)
    report = lab.team.http("guest").get("/api/v1/report", params={"finding": unsigned.id})
    assert "Unsigned" in report.raise_for_status().text
    assert client.finding(signed.id).superseded is None
    decide(client, signed, "withdraw")
    with pytest.raises(ConflictError, match="no run left"):
        client.remove(study.id, "arm", "b")


def test_comments_findings_and_rules_follow_an_arm_to_its_new_name(lab, seeds):
    client, study, name = lab.client, seeds(), "lr 1e-4 & “more”: <b>"
    finding = draft(client, study, view="arm=b")
    client.keep_rules(lab.trained.id, RuleSet(baseline=f"{study.id}:b"))
    with pytest.raises(ConflictError, match="has an arm “a” already"):
        client.rename_arm(study.id, "b", "A")
    assert [*client.rename_arm(study.id, "b", name).arms] == ["a", name]
    assert client.study(lab.trained.id).guard.baseline == f"{study.id}:{name}"
    moved = client.finding(finding.id)
    assert (moved.superseded, client.thread(moved.thread).place) == (None, moved.place)
    again = client.create_finding(FindingRequest(place=moved.place, claim="Again"))
    assert again.drawing.rows == finding.drawing.rows
    with pytest.raises(ConflictError, match="baseline of the rules of “Finished"):
        client.remove(study.id, "arm", name)


def test_a_run_goes_with_its_fork_and_traces_only_by_consent_and_frees_its_files(lab):
    client, study, store = lab.client, lab.trained, lab.team.store
    [run], [fork] = study.runs, study.forks
    second_seed(lab, study)
    weights = {row.weights for each in (run, fork) for row in lab.rows(checkpoints, run=each.id)}
    job = client.jobs(study.id, ["queued"], ["trace"]).items[0]
    lease = take(store, job.id, job.attempt, "worker")
    with pytest.raises(ConflictError, match=r"also remove the fork .* a trace of “engineer”"):
        client.remove(study.id, "run", run.id)
    assert lease.is_held()
    with pytest.raises(ConflictError, match="resuming"):
        client.remove(study.id, "checkpoint", client.checkpoints(run.id).items[0].id)

    assert client.remove(study.id, "run", run.id, cascade=True).runs == 2
    assert [each.id for each in client.study(study.id).runs_and_forks] == ["run-second"]
    for write_more in (lease.end, lambda: lease.log("Late.")):
        with pytest.raises(LeaseLostError):
            write_more()
    assert not orphans(lab)
    collect(store)
    with store.read() as connection:
        used = {key for key, _ in references(connection)}
    assert all(store.blobs.size(key) is not None for key in used)
    assert weights - used
    assert all(store.blobs.size(key) is None for key in weights - used)


def test_an_approved_chart_of_forks_rests_on_the_fork(lab):
    study = lab.trained
    approved(lab.team, study, page="word", chart="outcomes", view="word=nurse")
    assert "approved" in lab.client.removal(study.id, "run", study.forks[0].id).refusal


def test_an_axis_takes_only_its_own_results_along(lab):
    client, study = lab.client, lab.trained
    gender, age = study.axes
    asked = study.id, ["perplexity", "probe_accuracy"]
    before, count = client.results(*asked), len(lab.rows(results))
    with pytest.raises(ConflictError, match="made on that axis"):
        client.remove(study.id, "axis", gender.key)
    approved(lab.team, study, claim="On gender")
    signed = approved(lab.team, study, claim="On age", page="", chart="perplexity", view="axis=age")
    assert "“On age”;" in client.removal(study.id, "axis", "age").refusal
    decide(client, signed, "withdraw")

    removal = client.remove(study.id, "axis", "age")
    assert 0 < removal.results == count - len(lab.rows(results))
    assert client.results(*asked).runs == before.runs
    assert client.corpus_statistics(study.id)
    assert (client.study(study.id).axes, lab.rows(jobs, axis=age.key)) == ([gender], [])
    again = client.apply_axis(study.id, "age")
    [run] = client.on_axis("age").results(*asked).runs
    assert again.status == "running"
    assert not run.series["probe_accuracy"].points
    assert run.series["perplexity"].points


def test_removing_an_axis_stops_its_jobs_and_then_frees_it_for_the_list(lab):
    client, study = lab.client, lab.imported
    mine = client.add_axis(AGE.model_copy(update={"name": "mine"}))
    assert client.apply_axis(study.id, mine.key).status == "running"
    with pytest.raises(ConflictError, match=f"in use in “{study.name}”"):
        client.remove_axis(mine.key)
    with pytest.raises(ConflictError, match="built in"):
        client.remove_axis("age")
    assert client.remove(study.id, "axis", "gender-es").jobs
    client.apply_axis(study.id, "age")
    assert [entry.name for entry in client.study(study.id).axes] == ["gender", "mine", "age"]
    for name in ("mine", "age"):
        client.remove(study.id, "axis", name)
    assert client.study(study.id).status == "finished"
    assert client.remove_axis("mine") == mine
    assert mine not in client.axes()


def test_without_its_last_checkpoint_a_run_is_judged_and_swept_at_the_one_before(lab):
    client, study = lab.client, lab.imported
    [run] = study.runs
    first, last = client.checkpoints(run.id).items
    client.remove(study.id, "axis", "gender-es")
    lab.change(update(runs).filter_by(id=run.id).values(sweep=True))
    [sweep] = client.sweep(last.id, ["leace"])
    lab.change(update(jobs).filter_by(id=sweep.id).values(required=True))
    revert = client.start_revert(last.id)
    ranked = {"axis": study.axis.key, "start": 10, "end": 20, "name": "sft.jsonl", "file": "none"}
    lab.change(insert(rankings).values(id="ranking-1", run=run.id, **ranked))
    assert client.check(study.id).judged[0].step == 20
    assert client.removal(study.id, "checkpoint", first.id).dependants == [
        "a ranking of sft.jsonl",
        "a revert of step 20",
    ]

    removal = client.remove(study.id, "checkpoint", last.id, cascade=True)
    assert removal.notes == ["The run will end, and be judged, at step 10."]
    assert client.check(study.id).judged[0].step == 10
    assert {job.step for job in client.jobs(study.id, ["queued"], ["sweep"]).items} == {10}
    with pytest.raises(NotFoundError):
        client.job(revert.job)
    with pytest.raises(ConflictError, match="only checkpoint"):
        client.remove(study.id, "checkpoint", first.id)
    with pytest.raises(NotFoundError, match="belongs to the study"):
        client.remove(lab.trained.id, "checkpoint", first.id)


def test_a_revert_in_another_study_goes_with_the_checkpoint_that_it_went_back_to(lab):
    client, study = lab.client, lab.trained
    [row] = lab.rows(checkpoints, id=client.checkpoints(study.runs[0].id).items[-1].id)
    other = next(run for run in client.runs().items if run.settings and run.step is None)
    lab.change(insert(checkpoints).values({**row._mapping, "id": "checkpoint-1", "run": other.id}))
    client.start_revert("checkpoint-1", row.id)
    second_seed(lab, study)
    revision = client.study(other.study).revision
    removal = client.remove(study.id, "run", row.run, cascade=True)
    assert f"a revert of step {row.step} in the study {other.study}" in removal.dependants
    assert client.study(other.study).revision > revision
    assert client.reverts(other.id).total == client.jobs(other.study, kinds=["revert"]).total == 0
    collect(lab.team.store)
    assert b"".join(client.weights("checkpoint-1"))  # both had one file


def test_a_base_stays_while_adapters_or_rules_need_it(lab):
    client, study = lab.client, lab.imported
    [run] = study.runs
    base, tuned = client.checkpoints(run.id).items
    [stored] = lab.rows(checkpoints, id=base.id)
    lab.change(update(checkpoints).filter_by(id=base.id).values(step=0))
    lab.change(update(runs).filter_by(id=run.id).values(base="gpt2"))
    lab.change(update(checkpoints).filter_by(id=tuned.id).values(base_weights=stored.weights))
    assert "adapters of this base" in client.removal(study.id, "checkpoint", base.id).refusal
    assert "besides its base" in client.removal(study.id, "checkpoint", tuned.id).refusal
    lab.change(update(checkpoints).filter_by(id=tuned.id).values(base_weights=None))
    client.keep_rules(study.id, RuleSet(baseline="base"))
    assert "baseline of the rules" in client.removal(study.id, "checkpoint", base.id).refusal
    client.drop_rules(study.id)
    client.remove(study.id, "checkpoint", base.id)
    assert client.run(run.id).base is None


def test_a_step_of_reported_numbers_takes_its_values_and_its_quantities_along(lab, tmp_path):
    (table := tmp_path / "log.csv").write_text("step,loss,slip\n1,3,\n2,2,\n999,9,1\n")
    key = json.loads(lab.cli("import", table).stdout)["study"]
    assert "--yes" in lab.cli("remove", key, "--step", "999").stderr
    assert "no checkpoint at step 3" in refusal(lab.cli("remove", key, "--step", "3"))
    assert json.loads(lab.cli("remove", key, "--step", "999", "--yes").stdout)["results"] == 2
    study = lab.client.study(key)
    assert [point.step for point in lab.client.series(study.runs[0].id, "loss").points] == [1, 2]
    assert not study.catalogue.has("slip")


def test_cancelling_a_study_is_one_request_and_it_is_whole_without_its_sweeps(lab):
    client, study = lab.client, lab.imported
    count = client.jobs(study.id, ["queued"]).total
    assert count > 1
    assert client.cancel_study(study.id).jobs == count
    assert client.study(study.id).status == "cancelled"
    assert client.jobs(lab.trained.id, ["queued"]).total
    assert client.retry_study(study.id).jobs == count

    [sweep] = client.sweep(client.checkpoints(study.runs[0].id).items[-1].id, ["leace"])
    lab.change(update(jobs).filter_by(id=sweep.id).values(required=True))
    assert lab.cli("cancel", study.id, "--sweeps").stderr == "Cancelled 1 job.\n"
    for job in client.jobs(study.id, ["queued"]).items:
        take(lab.team.store, job.id, job.attempt, "worker").end()
    assert client.study(study.id).status == "finished"
    with pytest.raises(ConflictError, match="No job"):
        client.cancel_study(study.id)


@pytest.mark.parametrize("database_url", [None])
def test_on_a_phone_a_system_is_renamed_and_removed_and_jobs_are_cancelled(browser, lab):
    study = lab.translation
    with signed_in(browser, lab.team.url, "student", f"/studies/{study.id}/contents") as page:
        expect(page.get_by_text("System “Right”")).to_be_visible()
        look(page, "contents")
        page.set_viewport_size(PHONE)
        system = page.locator("section", has_text="System “Right”")
        system.get_by_role("button", name="Rename").click()
        page.get_by_label("New name").fill("Wrong")
        page.get_by_role("dialog").get_by_role("button", name="Rename").click()
        page.get_by_role("link", name="Remove the system Wrong").click()
        expect(page.locator(".confirm")).to_contain_text("1 run, 1 checkpoint and 1 result")
        look(page, "removal")
        page.get_by_role("button", name="Remove for good").click()
        expect(page.get_by_text("System “baseline”")).to_be_visible()
        assert [*lab.client.study(study.id).arms] == [*study.arms][:-1]

        page.goto(f"/jobs?study={lab.imported.id}")
        expect(page.get_by_role("button", name="Cancel all")).to_be_visible()
        look(page, "jobs")
        page.set_viewport_size(PHONE)
        box = page.get_by_role("button", name="Cancel", exact=True).first.bounding_box()
        assert box["x"] + box["width"] <= PHONE["width"]
        write(page, "Cancel all", "Cancel them all")
        page.get_by_role("button", name="Retry all").click()
        expect(page.get_by_role("button", name="Cancel all")).to_be_visible()

        mine = lab.client.add_axis(AGE)
        page.goto("/axes")
        expect(page.get_by_role("link", name=mine.name)).to_be_visible()
        look(page, "axes")
        write(page, "Remove", "Remove it")
        expect(page.get_by_role("link", name=mine.name)).to_have_count(0)
        page.goto(f"/studies/{lab.imported.id}/contents")
        page.get_by_role("link", name="Checkpoints").click()
        expect(page.get_by_text("2 checkpoints of seed 0")).to_be_visible()
        look(page, "checkpoints")
        page.get_by_role("link", name="Remove step 10").click()
        page.get_by_role("button", name="Remove for good").click()
        expect(page.get_by_text("1 checkpoint of seed 0")).to_be_visible()


def test_a_seed_is_removed_while_a_worker_trains_it(client, corpus_file, templates_file):
    settings = {"width": 4, "max_tokens": 200_000, "checkpoints": 3}
    study = train_small(client, corpus_file, templates_file, False, settings, seeds=[0, 1])
    first = eventually(lambda: [r for r in client.study(study.id).runs if r.step is not None])[0]
    assert client.remove(study.id, "run", first.id).jobs
    left = wait_for(client, study.id)
    assert (left.status, [run.seed for run in left.runs]) == ("finished", [1 - first.seed])
    assert client.corpus_statistics(study.id)
