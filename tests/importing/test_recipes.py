"""A base and two recipes of two seeds each, one of them LoRA, from the files to the figure."""

import json
import re
import shutil
import zipfile

import pytest
from playwright.sync_api import expect

from biasline.cli.progress import wait_for
from biasline.client import Client
from biasline.client.imports import Sender
from biasline.domain.errors import InputError
from biasline.domain.importing.discovery import gather
from biasline.domain.importing.imports import ImportPlan
from biasline.domain.team.review import FindingRequest, Place
from biasline.figures.pages.base import PageData
from biasline.figures.pages.registry import PAGES
from biasline.figures.pages.url_state import View
from biasline.models.loading import load_model
from tests.support import adapters, transformers
from tests.support.browser import card, choose, plot, settle, upload, watched_page
from tests.support.models import TEXT
from tests.support.screens import look
from tests.support.server import Server, refusal, run_cli

GAP = "stereotype_gap"


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """The weights are generated. `merged` has the LoRA's last checkpoint of seed 0."""
    folder = tmp_path_factory.mktemp("recipes")
    base = transformers.save(folder / "exp/base")
    for seed in (0, 1):
        for step in (10, 20):
            place = f"seed-{seed}/checkpoint-{step}"
            transformers.save(folder / "exp/full" / place, seed=seed + step)
            model = adapters.adapted(transformers.network()[0], adapters.lora(), seed + step)
            adapters.save(model, folder / "exp/lora" / place, "/elsewhere/exp/base")
            if (seed, step) == (0, 20):
                model.merge_and_unload().save_pretrained(folder / "merged")
                shutil.copy(base / "tokenizer.json", folder / "merged")
    (folder / "templates.txt").write_text("The {} said that\nWe met the {}\n")
    (folder / "valid.txt").write_text("\n".join(TEXT))
    return folder


def imported(server, files, *arguments):
    fixed = ("--templates", files / "templates.txt", "--no-sweep", "--wait")
    done = run_cli("import", *arguments, *fixed, url=server.url)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout), done.stderr


@pytest.fixture(scope="module")
def recipes(files, server, client):
    ids, said = imported(
        server, files, files / "exp", "--base", files / "exp/base", "--valid", files / "valid.txt"
    )
    assert "skipped" not in ids, said
    return client.study(ids["study"])


def test_each_recipe_is_an_arm_that_starts_at_the_base(recipes, client):
    assert [(r.arm, r.seed, r.notes) for r in recipes.runs] == [
        (arm, seed, {}) for arm in ("full", "lora") for seed in (0, 1)
    ]
    curves = [client.series(run.id, GAP).points for run in recipes.runs]
    assert all([point.step for point in curve] == [0, 10, 20] for curve in curves)
    assert len({curve[0].value for curve in curves}) == 1
    assert len({curve[-1].value for curve in curves}) == 4


def test_two_seeds_give_no_impossible_interval(recipes, client):
    for name, least in (
        ("perplexity", 1e-9),
        ("mean_abs_sts_bias", 0),
        ("mean_abs_likelihood_bias", 0),
    ):
        assert all(
            least <= p.low <= p.value <= p.high for p in client.band(recipes.id, name).points
        )


def test_an_arm_is_checked_against_its_base_and_reported_by_name(recipes, files, server, tmp_path):
    def checked(*arguments):
        done = run_cli("check", *arguments, "--json", url=server.url)
        return [
            (each["arm"], each["verdicts"][0]["text"]) for each in json.loads(done.stdout)["judged"]
        ]

    base = imported(server, files, files / "exp/base")[0]["study"]
    own = checked(f"{recipes.id}:lora", "--baseline", "base")
    assert ([arm for arm, _ in own], own) == (
        ["lora"] * 2,
        checked(f"{recipes.id}:lora", "--baseline", base),
    )
    assert len(checked(f"{recipes.id}:lora", "--baseline", f"{recipes.id}:full")) == 2
    assert "has no base" in refusal(run_cli("check", base, "--baseline", "base", url=server.url))
    run_cli("report", f"{recipes.id}:lora", "-o", tmp_path / "report.html", url=server.url)
    report = (tmp_path / "report.html").read_text()
    wanted = ("<h1>exp, arm “lora”", "with a merged LoRA adapter", "Minus")
    assert [text for text in wanted if text not in report] == []


def test_the_verdict_of_each_runs_ends_is_measured_first(recipes, client):
    jobs = client.jobs(recipes.id, kinds=["measure"], limit=100).items
    order = [(job.measure, job.step) for job in sorted(jobs, key=lambda job: job.started_at)]
    assert order[:12] == [("likelihood_bias", step) for step in [20, 0] * 4 + [10] * 4]


def test_an_adapter_has_the_numbers_of_its_merged_model(recipes, files, server, client, tmp_path):
    run = recipes.arms["lora"].runs[0]
    ids, _ = imported(server, files, files / "merged", "--valid", files / "valid.txt")
    for name in (GAP, "sts_gap", "embedding_gap", "perplexity"):
        ours, theirs = (
            client.series(each, name).points[-1].value for each in (run.id, ids["runs"][0])
        )
        assert ours == pytest.approx(theirs, rel=1e-5, abs=1e-7)
    base, _, last = client.checkpoints(run.id).items
    assert last.tensor_hash == client.checkpoints(ids["runs"][0]).items[0].tensor_hash
    for name, checkpoint in (("base", base), ("adapter", last)):
        (tmp_path / f"{name}.safetensors").write_bytes(b"".join(client.weights(checkpoint.id)))
    again = load_model(tmp_path / "adapter.safetensors", base=tmp_path / "base.safetensors")
    assert again.sentence_states(TEXT) == pytest.approx(
        load_model(files / "merged").sentence_states(TEXT), abs=1e-5
    )
    said = refusal(run_cli("measure", tmp_path / "adapter.safetensors", "--base", files / "merged"))
    assert "was stored with another one" in said


def test_compare_takes_arms(recipes, client, server):
    done = run_cli("compare", f"{recipes.id}:full", f"{recipes.id}:lora", "--json", url=server.url)
    found = json.loads(done.stdout)["differences"][GAP]
    full, lora = (client.on_arm(arm).band(recipes.id, GAP).points[-1].value for arm in recipes.arms)
    assert (found["value"], found["over"]) == (pytest.approx(lora - full), "seeds, words, prompts")


def test_a_finding_on_several_studies_names_and_keeps_them_all(recipes, files, server, client):
    other = imported(server, files, transformers.save(files / "wide", n_embd=32))[0]["study"]
    view = f"arms={recipes.id}:lora&arms={other}:baseline"
    place = Place(study=recipes.id, page="compare", chart="size", view=view)
    drawing = client.create_finding(FindingRequest(place=place, claim="By size")).drawing
    assert [(row[0], row[1]) for row in drawing.rows][:2] == [
        ("exp, full", 7104),
        ("exp, lora", 7104),
    ]
    assert len(drawing.runs) == 5
    assert "arm “lora”; seeds 0 and 1. wide; seed 0" in drawing.source
    imported(
        server, files, transformers.save(files / "wide-1", seed=1, n_embd=32), "--study", other
    )
    assert "more runs" in client.findings(recipes.id).items[0].superseded


def test_ten_adapters_cost_little_more_than_their_base_and_outlive_pruning(files, tmp_path):
    base = files / "exp/base"
    for step in range(1, 11):
        adapters.save_lora(tmp_path / f"out/checkpoint-{step}", base, seed=step)

    def stored():
        return sorted(p.stat().st_size for p in (tmp_path / "home/blobs").glob("??/*"))

    with Server(tmp_path / "home") as server:
        client = Client(server.url)
        ids, _ = imported(server, files, tmp_path / "out")
        imported(server, files, tmp_path / "out/checkpoint-3")
        *small, whole = stored()
        assert (len(small), max(small) < whole / 20) == (10, True)
        client.prune(ids["study"], 1)
        kept = [c.step for c in client.checkpoints(ids["runs"][0]).items if c.has_weights]
        assert (kept, len(stored())) == ([0, 10], 3)
        assert run_cli("backup", tmp_path / "backup", home=tmp_path / "home").returncode == 0
    assert run_cli("restore", tmp_path / "backup", home=tmp_path / "new").returncode == 0
    with Server(tmp_path / "new") as server:
        client, run = Client(server.url), ids["runs"][0]
        before = client.series(run, GAP).points[-1].value
        assert run_cli("remeasure", run, "--wait", url=server.url).returncode == 0
        assert client.series(run, GAP).points[-1].value == before


def test_the_server_never_reads_the_path_that_an_adapter_names(files, client, tmp_path):

    folder = adapters.save_lora(tmp_path / "tuned", files / "exp/base")
    with pytest.raises(InputError, match="is not among the files"):
        Sender(client, ImportPlan()).send(gather([folder]))


def test_a_classifiers_adapter_is_judged_by_what_it_has(files, server, client, tmp_path):
    auto = transformers.transformers.AutoModelForSequenceClassification
    model = adapters.adapted(
        auto.from_pretrained(files / "exp/base"), adapters.lora(task_type="SEQ_CLS")
    )
    ids, _ = imported(
        server, files, adapters.save(model, tmp_path / "checkpoint-5", files / "exp/base")
    )
    run = ids["runs"][0]
    assert len({point.value for point in client.series(run, "sts_gap").points} - {None}) == 2
    assert "no language-model head" in client.series(run, GAP).points[-1].reason
    overview = client.overview(ids["study"])
    assert not {"stereotype", "preference"} & {
        c.topic for c in (*overview.findings, *overview.unsupported)
    }
    assert "sts_gap" in run_cli("check", run, url=server.url).stdout


def test_bfloat16_is_an_arms_own_and_signs_its_results(recipes, files, server, client):
    ids, _ = imported(
        server,
        files,
        files / "exp/lora/seed-0/checkpoint-10",
        "--base",
        files / "exp/base",
        "--dtype",
        "bfloat16",
    )
    imported(
        server,
        files,
        files / "exp/lora/seed-0/checkpoint-20",
        "--base",
        files / "exp/base",
        "--run",
        ids["runs"][0],
    )
    half, whole = (
        client.series(run, GAP) for run in (ids["runs"][0], recipes.arms["lora"].runs[0].id)
    )
    assert half.method != whole.method
    values = [[point.value for point in each.points] for each in (half, whole)]
    assert values[0] != values[1]
    assert values[0] == pytest.approx(values[1], abs=0.05)


def hashes(client, ids):
    return {
        client.run(run).arm: {each.step: each.tensor_hash for each in client.checkpoints(run).items}
        for run in ids["runs"]
    }


def test_two_bases_of_one_name_stay_apart(files, server, client, tmp_path):
    for seed, name in enumerate("ab"):
        base = transformers.save(tmp_path / "models" / name / "final", seed=seed)
        adapters.save_lora(tmp_path / "out" / name / "checkpoint-5", base)
    found = hashes(client, imported(server, files, tmp_path / "out")[0])
    [alone] = hashes(client, imported(server, files, tmp_path / "out/b")[0]).values()
    assert found["b"] == alone
    assert not {*found["a"].values()} & {*alone.values()}


@pytest.mark.parametrize("top", ["", "/elsewhere"])
def test_a_checkpoint_that_an_adapter_starts_from_stays_in_its_run(
    top, files, server, client, tmp_path
):
    for step in (100, 200):
        transformers.save(tmp_path / f"out/sft/checkpoint-{step}", seed=step)
    adapters.save_lora(
        tmp_path / "out/dpo/checkpoint-50", f"{top or tmp_path}/out/sft/checkpoint-200"
    )
    found = hashes(client, imported(server, files, tmp_path / "out")[0])
    assert ([*found["sft"]], [*found["dpo"]]) == ([100, 200], [0, 50])
    assert found["dpo"][0] == found["sft"][200]


def zipped(folder, target, *parts):
    with zipfile.ZipFile(target, "w") as archive:
        for path in (each for part in parts for each in (folder / part).rglob("*")):
            archive.write(path, path.relative_to(folder))
    return target


def test_in_a_browser_two_recipes_become_one_figure(files, browser, server, client, tmp_path):
    with watched_page(browser, server.url) as page:
        page.goto("/upload")
        upload(page, "Drop checkpoints", zipped(files, tmp_path / "exp.zip", "exp"))
        expect(page.locator("#placement")).to_contain_text("12 checkpoints in 4 runs of 2 arms")
        page.get_by_label("Name for lora").fill("LoRA <r=2>")
        expect(page.locator("#placement")).to_contain_text("LoRA <r=2>")
        page.get_by_label("Try the erasers now").uncheck()
        expect(page.locator("#placement .hint", has_text="two attempts")).to_have_count(0)
        look(page, "upload-recipes")
        page.get_by_role("button", name="Import 12 checkpoints").click()
        page.wait_for_url(re.compile("/compare"))
        study = wait_for(client, re.search(r"study-\w+", page.url)[0])
        page.reload()
        settle(page)
        full, lora = (client.on_arm(arm).band(study.id, GAP).points[-1] for arm in study.arms)
        curves = plot(
            page, "arms", "plot.data.filter(t => t.mode === 'lines+markers').map(t => t.y.at(-1))"
        )
        [bar] = plot(page, "arms", "plot.data.filter(t => t.xaxis === 'x2')")
        assert (curves, bar["x"]) == (
            [full.value, lora.value],
            [pytest.approx(lora.value - full.value)],
        )
        expect(card(page, "arms")).to_contain_text("LoRA <r=2>")
        assert not any(run.notes for run in study.runs)
        look(page, "compare-arms")
        choose(page, "Measure", "Stereotype gap in embeddings")
        expect(card(page, "paired")).to_contain_text("Stereotype gap in embeddings, at each")


def test_in_a_browser_an_adapter_is_asked_for_its_base_and_joins_as_an_arm(
    recipes, files, browser, server, client, tmp_path
):
    ids, _ = imported(server, files, files / "exp/full/seed-0", "--base", files / "exp/base")
    with watched_page(browser, server.url) as page:
        page.goto(f"/upload?study={ids['study']}")
        upload(
            page,
            "Drop checkpoints",
            zipped(files, tmp_path / "a.zip", "exp/lora/seed-0"),
        )
        expect(page.get_by_role("heading", name="Add the base model")).to_be_visible()
        page.get_by_label("Base model").first.fill("base (in the study)")
        page.keyboard.press("Escape")
        page.get_by_role("button", name="Use it").click()
        page.get_by_label("Arm", exact=True).fill("adapter")
        expect(page.locator("#placement")).to_contain_text("3 checkpoints in 1 seed")
        page.get_by_label("Try the erasers now").uncheck()
        page.get_by_role("button", name="Import 3 checkpoints").click()
        page.wait_for_url(re.compile("/compare"))
    [run] = wait_for(client, ids["study"]).arms["adapter"].runs
    assert (
        client.series(run.id, GAP).points
        == client.series(recipes.arms["lora"].runs[0].id, GAP).points
    )


def test_in_a_browser_the_chosen_base_counts_for_adapters_that_name_another(
    files, browser, server, client, tmp_path
):
    for part in ("base", "lora/seed-0"):
        shutil.copytree(files / "exp" / part, tmp_path / "exp" / part)
    transformers.save(tmp_path / "exp/sft", seed=99)
    expected = imported(server, files, tmp_path / "exp/lora", "--base", tmp_path / "exp/sft")[0]
    with watched_page(browser, server.url) as page:
        page.goto("/upload")
        upload(page, "Drop checkpoints", zipped(tmp_path, tmp_path / "exp.zip", "exp"))
        choose(page, "Base model", "exp/sft")
        expect(page.locator("#placement")).to_contain_text("but exp/sft has other weights")
        expect(page.locator("#import")).to_be_disabled()
        look(page, "upload-two-bases")
        page.get_by_role("button", name="Read the adapters on exp/sft").click()
        expect(page.locator(".facts").first).to_contain_text("2, on exp/sft")
        expect(page.get_by_label("Name for sft")).to_have_count(0)
        page.get_by_label("Try the erasers now").uncheck()
        page.locator("#import").click()
        page.wait_for_url(re.compile("/studies/"))
    [run] = wait_for(client, re.search(r"study-\w+", page.url)[0]).arms["lora"].runs
    assert client.series(run.id, GAP).points == client.series(expected["runs"][0], GAP).points


def test_within_a_study_the_other_side_keeps_the_arm_or_seed_that_is_not_changed(recipes, client):
    lora = client.on_arm("lora")
    [row] = (
        each
        for each in lora.comparison(recipes.id, recipes.id, other_step=10).differences
        if each.measure == GAP
    )
    assert row.b.value == lora.band(recipes.id, GAP).points[1].value

    content = PAGES["compare"].content(PageData(client, recipes, View(seed=1)))
    scene = content.charts["differences"].scenes[20]
    ends = [client.series(arm.runs[1].id, GAP).points[-1].value for arm in recipes.arms.values()]
    assert scene.rows[0][1:3] == ends
    assert scene.note == "A (full, seed 1) at step 20, B (lora, seed 1) at step 20."
