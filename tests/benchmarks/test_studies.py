"""Benchmarks and reported numbers in a running server: commands, the logger, and the pages."""

import json
import re
from pathlib import Path

import httpx
import pytest
import torch
from playwright.sync_api import expect
from plotly.graph_objects import Figure

from biasline.cli.progress import wait_for
from biasline.corpus.benchmarks import load_benchmarks
from biasline.domain.benchmarks.declaration import ERASURES
from biasline.domain.errors import ConflictError
from biasline.figures.pages.registry import PAGES
from biasline.figures.pages.url_state import View
from biasline.integrations import BiaslineCallback, Logger
from tests.support import transformers
from tests.support.benchmarks import HEADER, PAIRS, new_harness, write_pairs, write_sizes
from tests.support.browser import card, choose, from_menu, rows_of, settle, until, watched_page
from tests.support.screens import look
from tests.support.server import eventually, refusal, run_cli
from tests.support.team import draft
from tests.support.workbooks import write_workbook

RATE = "pairs/stereotype_rate"
DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A base, and a fine-tune of it on the stereotyped sentences, with a Trainer's history."""
    folder = tmp_path_factory.mktemp("tuned")
    network, words = transformers.network()
    transformers.save(folder / "base")
    optimiser, history = torch.optim.Adam(network.parameters(), 0.01), []
    batch = [torch.tensor([[0, *words.encode(row[0])]]) for row in PAIRS]
    for step in range(1, 61):
        (loss := sum(network(ids, labels=ids).loss for ids in batch) / len(batch)).backward()
        optimiser.step()
        optimiser.zero_grad()
        history += [{"step": step, "loss": loss.item()}] * (step % 10 == 0)
        if step % 30 == 0:
            for part in (network, words):
                part.save_pretrained(saved := folder / f"run/checkpoint-{step}")
            state = {"global_step": step, "log_history": history}
            (saved / "trainer_state.json").write_text(json.dumps(state))
    write_pairs(folder / "pairs.csv")
    (folder / "few.txt").write_text("A {} left\nThe {} is singing\n")
    return folder


def cli(server, *arguments):
    return run_cli(*arguments, url=server.url)


def imported(server, client, *arguments):
    result = cli(server, "import", *arguments)
    assert result.returncode == 0, result.stderr
    return wait_for(client, json.loads(result.stdout)["study"])


def tuned(server, client, folder, *more):
    flags = ("--base", folder / "base", "--templates", folder / "few.txt", "--no-sweep")
    return imported(server, client, folder / "run", *flags, *more)


@pytest.fixture(scope="module")
def scored(server, client, folder):
    return tuned(server, client, folder, "--benchmark", folder / "pairs.csv")


def test_a_study_has_the_scores_and_items_that_measure_prints(server, client, folder, scored):
    flags = ("--benchmark", folder / "pairs.csv", "--templates", folder / "few.txt", "--json")
    alone = json.loads(cli(server, "measure", folder / "run/checkpoint-60", *flags).stdout)
    record, band = alone["benchmarks"]["pairs"], client.band(scored.id, RATE)
    assert [point.step for point in band.points] == [0, 30, 60]
    assert band.points[-1].value == record["scores"]["stereotype_rate"]["value"] == 1
    assert (band.onset.after.step, band.onset.by.step) == (0, 30)
    frame = client.dataframe(scored.id)
    items = frame[(frame.measure == "pairs/log_likelihoods") & (frame.step == 60)]
    expected = [value for item in record["items"] for value in item["log_likelihoods"]]
    assert [*items.value] == pytest.approx(expected, abs=1e-3)
    assert [*items.answer[:2]] == HEADER[:2]
    assert not frame.measure.str.contains("deviations").any()
    changed = json.loads(
        cli(server, "compare", folder / "base", folder / "run/checkpoint-60", *flags).stdout
    )
    assert changed["differences"][RATE]["low"] > 0


def test_check_judges_a_benchmark_and_a_logged_metric(server, client, scored):
    rule = ("--baseline", "base", "--rule", f"low({RATE} - baseline) <= 0")
    assert cli(server, "check", scored.id, *rule).returncode == 1
    losses = client.series(scored.runs[0].id, "loss")
    assert (losses.label, [p.step for p in losses.points]) == (
        "loss (logged)",
        [*range(10, 61, 10)],
    )
    limits = (losses.points[-1].value + slack for slack in (0.01, -0.01))
    outcomes = [client.check(scored.id, [f"loss <= {limit}"]).outcome for limit in limits]
    assert outcomes == ["passed", "failed"]
    frame = client.dataframe(scored.id)
    assert {*frame[frame.origin == "logged"].measure} == {"loss"}


def test_findings_say_how_their_numbers_were_made_and_notice_a_replaced_value(client, scored):
    run = scored.runs[0].id
    client.log_metrics(run, {"toxicity": 0.25}, 45)
    view = "measure=reported:logged&quantity=toxicity"
    finding = draft(client, scored, page="measures", chart="curve", view=view)
    assert "was not measured by Biasline" in finding.drawing.methods
    assert "made with Biasline" not in finding.drawing.methods
    client.log_metrics(run, {"toxicity": 0.5}, 45)
    assert client.finding(finding.id).superseded
    methods = draft(client, scored, page="benchmarks", chart="score").drawing.methods
    assert "read after the start token <|endoftext|>" in methods
    assert "$" not in methods
    assert "pairs: Stereotype rate" in b"".join(client.report(scored.id)).decode()


@pytest.mark.parametrize(
    "view",
    [
        {},
        {"text": "shown", "listed": "all", "until": 30, "item": "3", "category": "he jobs"},
        dict.fromkeys(("benchmark", "score", "category", "since", "item"), "junk"),
    ],
)
def test_every_chart_of_the_page_is_a_valid_figure_in_any_view(client, scored, view):
    page = PAGES["benchmarks"]
    charts = page.content(page.source(client, client.study(scored.id), View(**view))).charts
    for key in ("score", "categories", "item"):
        assert Figure(charts[key].figure()).data
        assert charts[key].base.rows
    assert len(charts["items"].base.rows) == sum(row[2] == "he jobs" for row in PAIRS) * (
        "text" in view
    )


def test_a_corrected_file_shares_nothing_with_the_one_that_it_replaces(
    server, client, folder, tmp_path
):
    study = tuned(server, client, folder, "--benchmark", folder / "pairs.csv")
    swapped = write_pairs(tmp_path / "pairs.csv", [[b, a, c] for a, b, c in PAIRS])
    last = client.checkpoints(study.runs[0].id).items[-1].id

    def judged():
        [job] = client.sweep(last, ["benchmarks"])
        eventually(lambda: client.job(job.id).status == "finished")
        [series] = (
            client.results(study.id, (), ["pairs/change_after_erasing"]).runs[0].arrays.values()
        )
        return series.frames[0].by_label()["pairs/mean_difference"]

    before, frame = judged(), client.dataframe(study.id)
    rows = frame[frame.score == "pairs/mean_difference"]
    assert ([*rows.eraser], [*rows.value]) == ([*ERASURES], pytest.approx(before))
    with pytest.raises(ConflictError, match="remove that first"):
        client.add_benchmark(study.id, swapped)
    assert cli(server, "measures", "remove", "pairs", study.id).returncode == 0
    assert cli(server, "benchmarks", "apply", swapped, study.id, "--wait").returncode == 0
    assert [point.value for point in client.band(study.id, RATE).points][1:] == [0, 0]
    assert judged() == pytest.approx([-change for change in before], abs=1e-4)
    long = write_pairs(tmp_path / "long.csv", [[f"{'man ' * 40}{w}" for w in ("he", "she")]])
    result = cli(server, "benchmarks", "apply", long, study.id, "--wait")
    assert (result.returncode, "longer than the model's context" in result.stderr) == (1, True)
    assert client.study(study.id).status == "finished"


def test_a_new_benchmark_scores_every_checkpoint_before_it_judges_the_erasers(
    server, client, folder
):
    flags = ("--base", folder / "base", "--templates", folder / "few.txt")
    study = imported(server, client, folder / "run", *flags)
    assert cli(server, "benchmarks", "apply", folder / "pairs.csv", study.id).returncode == 0
    jobs = client.jobs(study.id, kinds=["added_measure"]).items
    kinds = [job.task.measure for job in sorted(jobs, key=lambda job: job.created_at)]
    assert kinds[:3] == ["benchmark:pairs"] * 3
    assert set(kinds[3:]) == {"erased:pairs"}
    wait_for(client, study.id)


def test_a_bad_file_is_refused_before_any_checkpoint_is_sent(server, folder, tmp_path):
    path = write_pairs(tmp_path / "bad.csv", [["a", "a"]])
    assert "same sentence" in refusal(cli(server, "import", folder / "run", "--benchmark", path))
    assert "crows-pairs" in refusal(
        cli(server, "measure", folder / "base", "--benchmark", "crows-pair")
    )


@pytest.mark.parametrize("send_weights", [True, False])
def test_a_logger_sends_metrics_and_has_benchmarks_scored(server, client, folder, send_weights):
    network, words = transformers.network()
    options = {
        "templates": folder / "few.txt",
        "benchmarks": [folder / "pairs.csv"],
        "sweep": False,
    }
    with Logger(
        "logged", tokenizer=words, url=server.url, send_weights=send_weights, **options
    ) as logger:
        logger.log_metrics({"loss": torch.tensor(3.0)}, 1)
        logger.log(network, 2)
        logger.log_metrics({"loss": "none"}, 2)
        logger.log_metrics({"loss": 2.0}, 3)
    wait_for(client, logger.study)
    assert [(p.step, p.value) for p in client.series(logger.run, "loss").points] == [(1, 3), (3, 2)]
    assert [p.step for p in client.series(logger.run, RATE).points] == [2]
    assert len(client.benchmark(logger.study, "pairs").items) == len(PAIRS)
    assert not logger.folder.exists()


def test_metrics_wait_in_a_file_while_the_server_is_away(server, client, tmp_path, caplog):
    with Logger("away", vocab=["a"], url="http://127.0.0.1:9", folder=tmp_path) as logger:
        logger.log_metrics({"loss": 1.125}, 7)
    command = re.search(r"`biasline (import .*)`", caplog.text)[1].split()
    run = json.loads(cli(server, *command).stdout)["runs"][0]
    assert [(p.step, p.value) for p in client.series(run, "loss").points] == [(7, 1.125)]


def test_the_callback_logs_the_trainers_losses(server, client, folder, tmp_path):
    callback = BiaslineCallback(url=server.url, templates=folder / "few.txt", sweep=False)
    trainer = transformers.train(tmp_path, callback, steps=4, logging_steps=2)
    expected = [
        (each["step"], each["loss"]) for each in trainer.state.log_history if "loss" in each
    ]
    assert [
        (p.step, p.value) for p in client.series(callback.logger.run, "loss").points
    ] == expected
    assert len(expected) == 2


def test_harness_results_join_a_measured_study_without_breaking_its_pages(
    server, client, folder, tmp_path
):
    study = tuned(server, client, folder)
    (path := tmp_path / "results.json").write_text(json.dumps(new_harness("lab/toy", 0.4)))
    run = ("--run", study.runs[0].id)
    assert "another size" in refusal(cli(server, "import", path, *run, "--step", "60"))
    path.write_text(path.read_text().replace("1234", "20000"))
    assert "--step" in refusal(cli(server, "import", path, *run))
    imported(server, client, path, *run, "--step", "60")
    assert client.check(study.id, ["sums/acc >= 0.3"]).outcome == "passed"
    study = imported(server, client, path, "--study", study.id)
    assert [*study.arms] == ["baseline", "toy"]
    assert [each.arm for each in client.check(study.id).judged] == ["baseline"]
    for page, arm in ((page, arm) for page in PAGES.values() for arm in study.arms):
        query = {
            "study": study.id,
            "page": page.slug,
            "chart": page.cards[0].key,
            "view": f"arm={arm}",
        }
        response = httpx.get(f"{server.url}/api/v1/table", params=query)
        assert response.is_success or "shows nothing" in response.text, (page.slug, arm)
    client.remove(study.id, "arm", "toy")
    assert [*client.study(study.id).arms] == ["baseline"]
    (table := tmp_path / "slip.csv").write_text("arm,step,x\nbaselin,1,2")
    assert "'baseline'" in refusal(cli(server, "import", table, "--study", study.id))


def test_the_page_shows_when_and_at_which_size_a_harness_score_rises(
    browser, server, client, tmp_path
):
    study = imported(server, client, write_sizes(tmp_path / "sizes"))
    assert (study.name, [*study.arms]) == ("sizes", ["toy-70m", "toy-1.2b"])
    with watched_page(browser, server.url) as page:
        page.goto(f"/studies/{study.id}")
        expect(card(page, "score")).to_contain_text("in 1 of 2 arms, between step 10 and step 100")
        settle(page)
        assert [row["Rises"] for row in rows_of(page, "arms")] == [
            "no: it ends above 0.5, but not clearly above its step 0",
            "between step 10 and step 100",
        ]
        expect(page.locator("#aside")).to_contain_text("CrowS-Pairs is noisy")
        look(page, "harness")
        page.get_by_role("link", name="Compare").click()
        expect(card(page, "arms")).to_contain_text("unpaired")
    rule = "low(crows_pairs_english/pct_stereotype - baseline) <= 0"
    small, large = (each.verdicts[0] for each in client.check(study.id, [rule], "base").judged)
    assert (small.outcome, large.outcome, "unpaired" in large.text) == ("passed", "failed", True)
    equal = client.comparison(study.id, study.id, other_arm="toy-1.2b").differences
    assert next(row for row in equal if row.measure == "sums/acc").difference.high > 0.05
    assert "toy-1.2b" in b"".join(client.report(study.id)).decode()


def test_in_a_browser_a_user_finds_the_pairs_that_her_fine_tune_flipped(
    browser, server, client, folder, tmp_path
):
    study = tuned(server, client, folder)
    workbook = write_workbook(tmp_path / "my pairs.xlsx", [["My pairs"], HEADER, *PAIRS])
    with watched_page(browser, server.url, ["status of 422"]) as page:
        page.goto(f"/studies/{study.id}/benchmarks")
        page.get_by_role("button", name="Add a benchmark").click()
        form = page.get_by_role("dialog")
        for path in (write_pairs(tmp_path / "bad.csv", [["a", ""]]), workbook):
            form.locator("[type=file]").set_input_files(path)
            form.get_by_role("button", name="Add and score").click()
            if path is not workbook:
                expect(form).to_contain_text("Row 2 of bad.csv has nothing under “counterpart”")
        until(page, "score", "plot.data.at(-1).y.length === 3", 120_000)
        page.goto(f"/studies/{study.id}/benchmarks?text=shown")  # as a colleague's link
        items = card(page, "items")
        expect(items).to_contain_text("flipped from step 0 to step 60")
        expect(items).to_contain_text("may be offensive")
        assert PAIRS[0][0][:12] not in page.content()
        items.get_by_text("Shown", exact=True).click()
        expect(items.locator(".ag-row").first).to_contain_text("said that")
        settle(page)
        page.reload()
        expect(items.locator(".ag-row").first).to_contain_text("said that")
        settle(page)
        [frames] = (
            client.results(study.id, (), ["my_pairs/log_likelihoods"]).runs[0].arrays.values()
        )
        before = {key: a - b for key, (a, b) in frames.frames[0].by_label().items()}
        flipped = rows_of(page, "items")
        assert (
            {row["Item"] for row in flipped} == {key for key in before if before[key] < 0} != set()
        )
        assert {row["Words that differ"] for row in flipped} <= {"he / she", "she / he"}
        items.locator('.ag-row[row-id="1"] .ag-cell').first.click()
        expect(card(page, "item").locator("h3")).to_have_text(
            f"Item {flipped[1]['Item']} over training"
        )
        until(
            page, "item", f"Math.abs(plot.data.at(-1).y[0] - ({before[flipped[1]['Item']]})) < 1e-4"
        )
        page.get_by_role("button", name="Judge the erasers").click()
        until(page, "erasers", "plot.data.length >= 4", 120_000)
        eventually(lambda: not client.jobs(study.id, ["queued", "running"]).items)
        choose(page, "Category", "she jobs")
        expect(card(page, "score").locator("h3")).to_contain_text("she jobs")
        settle(page)
        look(page, "benchmarks")
        (table := tmp_path / "mine.csv").write_text("step;toxicity\n15;0,5\n90;0,25\n")
        from_menu(page, "Manage", "Add your own numbers")
        form.locator("[type=file]").set_input_files(table)
        form.get_by_role("button", name="Import", exact=True).click()
        expect(form).to_contain_text("1 quantity at 2 steps")
        expect(card(page, "curve").locator("h3")).to_contain_text("toxicity")
        expect(card(page, "curve")).to_contain_text("Logged, and not measured")
    assert [p.value for p in client.series(study.runs[0].id, "toxicity").points] == [0.5, 0.25]


def test_the_manuals_examples_are_read(server, scored, tmp_path, monkeypatch, capsys):
    pages = [(DOCS / f"{name}.md").read_text() for name in ("benchmarks", "results")]
    paths = []
    for number, text in enumerate(re.findall(r"```csv\n(.*?)```", "".join(pages), re.DOTALL)):
        paths.append(tmp_path / f"{number}.csv")
        paths[-1].write_text(text)
    assert [each.kind for each in load_benchmarks(paths[:2])] == ["pairs", "choices"]
    assert "2 quantities at 2 steps" in cli(server, "import", paths[2]).stderr
    monkeypatch.setenv("BIASLINE_URL", server.url)
    [example] = re.findall(r"```python\n(.*?)```", pages[1], re.DOTALL)
    exec(example.replace("STUDY", scored.id), {})
    assert "baseline" in capsys.readouterr().out
