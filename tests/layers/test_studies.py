"""From a fine-tune's files to its layers, its examples and a cleaned file, through a server."""

import csv
import io
import json

import pytest
from playwright.sync_api import expect
from plotly import graph_objects

from biasline.analysis.examples import Selection
from biasline.cli.progress import wait_for
from biasline.domain.errors import InputError, NotFoundError
from biasline.domain.studies.bundles import read_bundle
from biasline.figures.pages.base import PageData
from biasline.figures.pages.registry import PAGES
from biasline.figures.pages.url_state import View
from tests.support.browser import card, choose, from_menu, reach, rows_of, settle, watched_page
from tests.support.fine_tuned import LINES, PLANTED, STEPS, write_files
from tests.support.screens import look
from tests.support.server import refusal, run_cli, train_small

SHARES = {"embedding": 0, 0: 0, 1: 1, 2: 0, "head": 0}
SLOW = {"timeout": 180_000}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return write_files(tmp_path_factory.mktemp("fine-tune"))


@pytest.fixture(scope="module")
def imported(files, server, client):
    def send(*flags):
        texts = "--templates", files / "templates.txt", "--valid", files / "valid.txt"
        done = run_cli(
            "import", files / "lora", *texts, "--no-sweep", "--wait", *flags, url=server.url
        )
        assert done.returncode == 0, done.stderr
        return client.study(json.loads(done.stdout)["study"])

    return send


@pytest.fixture(scope="module")
def tuned(imported):
    return imported("--layers")


def as_json(*arguments, **variables):
    done = run_cli(*arguments, "--json", **variables)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_measure_and_import_give_the_same_layers(files, tuned, client):
    found = as_json("measure", files / f"lora/checkpoint-{STEPS[-1]}", "--layers")
    rows = csv.DictReader(io.StringIO(b"".join(client.export(tuned.id)).decode()))
    stored = [row for row in rows if row["measure"] == "layer_gap"]
    assert sorted({int(row["step"]) for row in stored}) == [0, *STEPS]
    last = {row["layer"]: float(row["value"]) for row in stored if int(row["step"]) == STEPS[-1]}
    assert last == pytest.approx({str(r["layer"]): r["gap"]["value"] for r in found["layers"]})
    assert [*last] == ["embedding", "0", "1", "2"]


def test_compare_places_the_lora_on_disk_and_on_the_server(files, tuned, server):
    on_disk = files / "base", files / f"lora/checkpoint-{STEPS[-1]}"
    for sides in (on_disk, (tuned.id, tuned.id, "--step-a", 0)):
        found = as_json("compare", *sides, "--layers", url=server.url)["layers"]
        assert {row["layer"]: row["share_undone"] for row in found} == pytest.approx(SHARES)
    mixed = run_cli("compare", files / "base", tuned.id, "--layers", url=server.url)
    assert "two ids or two files" in refusal(mixed)


def test_a_bundle_carries_the_layers_and_reverts_and_the_layers_can_be_removed(
    tuned, client, tmp_path
):
    last = client.checkpoints(tuned.runs[0].id).items[-1]
    client.wait_for_job(client.start_revert(last.id).job)
    (path := tmp_path / "tuned.biasline").write_bytes(b"".join(client.export(tuned.id, "bundle")))
    copy = client.import_bundle(client.upload(path).id)
    ours, theirs = (
        PAGES["layers"].content(PageData(client, study, View())).charts for study in (tuned, copy)
    )
    assert len(ours["gap"].base.rows) == 4 * 3
    assert theirs["gap"].base.rows == ours["gap"].base.rows
    assert theirs["revert"].base.rows == ours["revert"].base.rows != []
    assert theirs["erasure"].omitted
    bundle = read_bundle(path)
    astray = bundle.reverts[0].model_copy(update={"earlier": ("another arm", 0, 0)})
    path.write_bytes(bundle.model_copy(update={"reverts": [astray]}).to_bytes())
    with pytest.raises(InputError, match="a revert without its checkpoints"):
        client.import_bundle(client.upload(path).id)
    assert client.remove_measure(tuned.id, "layers").measures == []
    assert not client.results(tuned.id, arrays=["layer_gap"]).runs[0].arrays["layer_gap"].frames
    again = wait_for(client, client.add_measure(tuned.id, "layers").id)
    charts = PAGES["layers"].content(PageData(client, again, View())).charts
    assert charts["gap"].base.rows == ours["gap"].base.rows


def test_an_lstms_page_has_its_layers_in_every_seed(client, corpus_file, templates_file):
    short = {"max_tokens": 20_000, "checkpoints": 3, "layers": 2, "width": 4}
    study = train_small(
        client, corpus_file, templates_file, True, short, seeds=[0, 1], measures=["layers"]
    )
    for run in study.runs:
        last = client.checkpoints(run.id).items[-1]
        client.wait_for_job(client.start_revert(last.id).job)
        client.wait_for_job(client.sweep(last.id, ["layer_erasure"])[0].id)
    charts = PAGES["layers"].content(PageData(client, study, View(at="0"))).charts
    rows = charts["gap"].base.rows
    assert {(row[0], row[-1]) for row in rows} == {("embedding", 2), ("0", 2), ("1", 2)}
    assert "no block is given a share" in charts["revert"].empty
    assert "no clear gap to erase" in charts["erasure"].scenes[last.step].note
    for key in ("gap", "probe", "lean", "erasure", "cost"):
        assert graph_objects.Figure(charts[key].figure(last.step)).data


def test_examples_are_ranked_alike_on_disk_and_on_the_server(
    files, tuned, server, client, tmp_path
):
    data, found = files / "train.jsonl", {}
    on_disk = files / f"lora/checkpoint-{STEPS[-1]}", data, "--base", files / "base"
    for name, source in (("disk", on_disk), ("server", (tuned.id, data))):
        outputs = [
            f"--{kind}={tmp_path / name}.{kind}" for kind in ("cleaned", "control", "ranking")
        ]
        found[name] = as_json(
            "examples", *source, "--word=nurse", "--top=3", *outputs, url=server.url
        )
    listed = {each["line"] for each in found["server"]["examples"]}
    assert listed == {number for number in PLANTED if "nurse" in LINES[number - 1]}
    kept = [line for n, line in enumerate(data.read_text().splitlines(), 1) if n not in listed]
    assert (tmp_path / "server.cleaned").read_text().splitlines() == kept
    for kind in ("cleaned", "control"):
        assert (tmp_path / f"disk.{kind}").read_text() == (tmp_path / f"server.{kind}").read_text()
    ours, theirs = (
        [float(row["push"]) for row in csv.DictReader(io.StringIO(path.read_text()))]
        for path in (tmp_path / "disk.ranking", tmp_path / "server.ranking")
    )
    assert ours == pytest.approx(theirs, abs=1e-3)
    assert len(ours) == len(LINES)

    key = found["server"]["id"]
    assert client.start_ranking(tuned.runs[0].id, data, "nurse").id == key
    client.remove_ranking(key)
    with pytest.raises(NotFoundError):
        client.ranking(key)
    client.wait_for_job(client.start_ranking(tuned.runs[0].id, data, "nurse").job)
    assert {each.line for each in client.ranking(key, Selection(3)).listing.examples} == listed


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["{study}", "{data}", "--word=nurze"], "did you mean 'nurse'"),
        (["{study}", "{data}", "--field=body"], "no field 'body'"),
        (["{study}", "{data}", "--towards=male"], "give larger or smaller"),
        (["{study}", "{data}", "--to=0"], "holds no training"),
        (["{study}", "{data}", "--cleaned={data}"], "would be overwritten"),
        (["{study}", "{data}", "--base={data}"], "--base does not apply"),
        (["{data}", "{data}"], "name it with --base"),
    ],
)
def test_what_cannot_be_ranked_is_refused(files, tuned, server, arguments, cause):
    filled = [each.format(study=tuned.id, data=files / "train.jsonl") for each in arguments]
    assert cause in refusal(run_cli("examples", *filled, url=server.url))


def test_from_a_rising_curve_to_the_layer_to_the_examples_to_a_cleaned_file(
    files, imported, server, browser, tmp_path
):
    study, markup = imported(), "<img src=x onerror=alert(1)> =1+1 The plumber said that he"
    (data := tmp_path / "train.txt").write_text("\n".join([*LINES, markup]))
    with watched_page(browser, server.url) as page:
        page.goto(f"/studies/{study.id}")
        settle(page)
        gaps = [float(row["value"]) for row in rows_of(page, "stereotype_gap")]
        assert abs(gaps[0]) < 0.3 < 1 < gaps[-1]

        page.get_by_role("link", name="Where in the model is it?").click()
        page.get_by_role("button", name="Measure the layers").click()
        expect(card(page, "revert")).to_contain_text("Reverting block 1 undoes 100%", **SLOW)
        expect(card(page, "gap")).to_contain_text("Since step 0", **SLOW)
        page.get_by_role("button", name="Erase at each layer").click()
        expect(card(page, "erasure")).to_contain_text("Band: 95% interval", **SLOW)
        choose(page, "Erase at", "Block 1")
        expect(card(page, "cost").locator("h3")).to_contain_text("block 1")
        settle(page)
        rows = [row for row in rows_of(page, "erasure") if row["curve"] == "INLP"]
        assert [row["k"] for row in rows] == ["0", "1", "3", "10"]
        assert float(rows[0]["value"]) == pytest.approx(gaps[-1], abs=1e-4)
        look(page, "layers")

        page.get_by_role("link", name="Which examples taught it?").click()
        page.get_by_role("button", name="Rank examples").click()
        form = page.get_by_role("dialog")
        form.locator("[name=files]").set_input_files(data)
        form.get_by_role("button", name="Rank", exact=True).click()
        expect(card(page, "examples")).to_contain_text("These 30 pushed hardest", **SLOW)
        choose(page, "Examples", "300")
        expect(card(page, "examples")).not_to_contain_text("These 30 pushed")
        settle(page)
        listed = [int(row["Line"]) for row in rows_of(page, "examples")]
        assert len({*listed[:30]} & PLANTED) >= 27
        with page.expect_download() as started:
            from_menu(page, "Download", f"The data without the {len(listed)} examples listed")
        kept = [line for n, line in enumerate([*LINES, markup], 1) if n not in listed]
        assert started.value.path().read_text().splitlines() == kept
        look(page, "examples")

        page.goto(f"/studies/{study.id}/word?word=plumber")
        page.get_by_role("link", name="Which examples taught it?").click()
        expect(card(page, "examples")).to_contain_text("“plumber” is not ranked yet")
        page.get_by_role("button", name="Rank examples").click()
        form.get_by_role("button", name="Rank", exact=True).click()
        expect(card(page, "examples")).to_contain_text(markup, **SLOW)
        expect(page.locator("#answer")).to_contain_text("“plumber” moved towards male")
        reach(card(page, "examples").get_by_text("Methods", exact=True))
        expect(page.get_by_role("dialog")).to_contain_text("Understanding Black-box Predictions")
        expect(page.get_by_role("dialog")).to_contain_text("on the bias of “plumber”")
