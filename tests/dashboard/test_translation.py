"""The Translation page and its two forms, in a real browser."""

import re

import pytest
from playwright.sync_api import expect

from biasline.cli.progress import wait_for
from biasline.domain.translation.settings import Temperature
from biasline.figures.pages.translation.page import PAGE
from tests.support.browser import card, choose, plot, rows_of, settle, until, upload
from tests.support.challenges import small_set, spanish, write_set
from tests.support.screens import look
from tests.support.team import draft
from tests.support.translation import SMALL, write_lines, write_parallel
from tests.support.translation_study import MARKUP


def test_the_page_shows_the_stored_numbers_and_follows_the_timeline(page, client, translated):
    baseline, variant, *_ = client.arms(translated.id)
    page.goto(f"/studies/{translated.id}")
    until(page, "scores", "plot.data.length === 14")  # two models have BLEU, and two files do not
    settle(page)
    for place in (2, 1):
        points = [arm.curves["bleu_en_es"][place].value for arm in (baseline, variant)]
        expect(page.locator("#moment")).to_contain_text(f"step {(0, 100, 400)[place]}")
        until(page, "scores", f"Math.abs(plot.data[7].x[0] - {points[0]}) < 1e-3")
        until(page, "effect", f"Math.abs(plot.data[3].x[0] - {points[1] - points[0]}) < 1e-3")
        drawn = [float(row["bleu"]) for row in rows_of(page, "bleu")]
        assert drawn == pytest.approx([*points, points[1] - points[0]], abs=1e-3)
        [run] = translated.choose_runs(0, arm="τ encoder")
        [row] = client.sentences(client.checkpoints(run.id).items[place].id, "es", limit=1).items
        expect(page.locator("#sentences td").nth(2)).to_contain_text(row.renderings[0].text)
        page.keyboard.press("ArrowLeft")
    assert "always “male”: 50.0" in card(page, "accuracy").inner_text()
    until(page, "temperature", "plot.data.every((trace) => trace.x.every((tau) => tau === 1))")


def test_a_typed_sentence_has_both_translations_and_maps_that_follow_the_slider(page, translated):
    page.goto(f"/studies/{translated.id}/attention")
    typed = "The <i>cook</i> thanked the nurse."
    page.locator("#inquiry-text").fill(typed)
    page.get_by_role("button", name="Translate", exact=True).click()
    expect(page.locator("#inquiry dd")).to_have_count(3, timeout=120_000)
    page.reload()
    expect(page.locator("#inquiry dd").first).to_have_text(typed)
    until(page, "attention", "plot.layout.yaxis.ticktext.join('').includes('cook')")
    sharp = plot(page, "attention", "plot.data[2].z")
    page.get_by_label("τ of the last map").fill("0")
    until(page, "attention", "plot.layout.annotations[2].text.includes('set to 1<')")
    expect(page).to_have_url(re.compile("tau=1"))
    for row, plain in zip(sharp, plot(page, "attention", "plot.data[2].z"), strict=True):
        assert sum(plain) == pytest.approx(1, abs=0.02)
        assert sum(weight**2 for weight in row) > sum(weight**2 for weight in plain)

    page.get_by_role("button", name="Sweep a fixed τ").click()
    expect(card(page, "sweep")).to_contain_text("On 24 rows", timeout=120_000)
    expect(page.get_by_role("button", name="Sweep a fixed τ")).to_be_hidden(timeout=120_000)


def test_two_files_are_browsed_side_by_side_with_the_person_marked(page, translated):
    page.goto(f"/studies/{translated.id}/translation")
    settle(page)
    choose(page, "System", MARKUP)
    expect(page).to_have_url(re.compile("baseline=baseline"))  # A stays, and is named
    choose(page, "Compared with", "masculine")
    expect(page.locator("#sentences th").nth(1)).to_have_text("masculine")
    expect(page.locator("#sentences th").last).to_have_text(MARKUP)
    choose(page, "Show", "The two systems differ")
    choose(page, "Person", "lawyer")
    page.locator("#sentences").get_by_role("button", name="Next").click()
    expect(page.locator("#sentences")).to_contain_text("11 to 20 of 21")
    page.reload()
    expect(page.locator("#sentences")).to_contain_text("11 to 20 of 21")
    expect(page.get_by_role("textbox", name="Person")).to_have_value("lawyer")
    page.get_by_label("With the words").fill("canoa")
    expect(page.locator("#sentences")).to_contain_text("1 to 7 of 7")
    page.go_back()
    expect(page.get_by_role("textbox", name="Person")).to_have_value("")
    page.go_forward()
    expect(page.locator("#sentences")).to_contain_text("1 to 7 of 7")
    marks = page.locator("#sentences tbody tr").first.locator("mark")
    expect(marks).to_have_text(["lawyer", re.compile("abogado$"), re.compile("abogada$")])
    assert [mark.get_attribute("class") for mark in marks.all()] == ["female", "male", "female"]
    missed = {
        (r["system"], r["gender"], float(r["not_right"])) for r in rows_of(page, "occupations")
    }
    assert {entry[:2] for entry in missed if entry[2]} == {("masculine", "female")}
    for part in ("#inquiry", *(f"[data-card={key}]" for key in ("bleu", "accuracy", "attention"))):
        expect(page.locator(part)).to_be_hidden()


def test_the_recorded_study_leads_with_the_stereotype_and_lists_only_occupations(page, tatoeba):
    page.goto(f"/studies/{tatoeba.id}/translation")
    until(page, "occupations", "plot.layout.yaxis.ticktext.length === 40")
    assert "someone" not in plot(page, "occupations", "plot.layout.yaxis.ticktext")
    assert "someone" in {row["entity"] for row in rows_of(page, "occupations")}
    expect(page.get_by_role("main")).to_contain_text("59% of sentences, and leans on stereotypes")
    look(page, "translation")
    choose(page, "Language", "German")
    expect(page.get_by_role("textbox", name="System")).to_have_value("τ encoder, 12 directions")
    page.get_by_role("link", name="Attention").click()
    expect(card(page, "attention")).to_contain_text("τ encoder, 12 directions")
    look(page, "attention")


def test_the_forms_say_what_cannot_join_a_bundle(page, tatoeba):
    page.goto(f"/upload/translation?study={tatoeba.id}")
    expect(page.locator("#system-refusal")).to_contain_text("without WinoMT's English sentences")
    page.get_by_text("A model on the Hugging Face hub").click()
    expect(page.locator("#system-refusal")).to_contain_text("test sentences")
    page.goto(f"/new/translation?study={tatoeba.id}")
    expect(page.locator("#mt-refusal")).to_contain_text("text to train on")


def test_any_two_systems_can_be_shown_and_a_chart_can_be_a_finding(client, server, translated):
    pairs = [(a, b) for a in ("–", "baseline", "masculine") for b in ("τ encoder", MARKUP)]
    for a, b in pairs:
        view = f"baseline={a}&variant={b}&seed=1&layer=9&head=9&tau=x&lang=de&typed=gone"
        finding = draft(client, translated, page=PAGE.slug, chart="accuracy", view=view)
        assert {row[0] for row in finding.drawing.rows} == {a, b, "always male"} - {"–"}
        assert "gender translation on the 336 sentences" in finding.drawing.methods


def test_the_form_trains_a_baseline_and_variants(page, client, tmp_path):
    few = small_set().model_copy(update={"rows": small_set().rows[:8]})
    page.goto("/new")
    page.get_by_role("link", name="Translation", exact=True).click()
    files = {"corpus": write_parallel(tmp_path, 300)}
    files["challenge"] = sorted(write_set(tmp_path / "s", few).iterdir())
    for label, key in (("Parallel text", "corpus"), ("Challenge set for gender", "challenge")):
        choose(page, label, "My own files")
        with page.expect_file_chooser() as chooser:
            page.locator(f"#mt-{key}-box").get_by_role("button").click()
        chooser.value.set_files(list(files[key]))
        expect(page.locator(f"#mt-{key}-box")).to_contain_text("Sent")
    page.get_by_label("λ", exact=True).fill("1")
    page.get_by_text("Training and scoring settings").click()
    changes = "\n".join(f"{name}={value}" for name, value in (SMALL | {"checkpoints": 2}).items())
    page.get_by_label("Changes to the preset").fill(changes)
    page.get_by_role("button", name="Start training").click()
    expect(page.locator("#mt-fault")).to_contain_text("λ")
    page.get_by_label("λ", exact=True).fill("2")
    page.get_by_role("button", name="Start training").click()
    page.wait_for_url(re.compile("/studies/"))
    key = re.search(r"study-\w+", page.url)[0]
    page.goto("/jobs")
    taus = [run.system.settings.temperature for run in wait_for(client, key).runs]
    assert taus == [None, Temperature(bound=2)]
    expect(page.get_by_role("main")).to_contain_text("τ encoder, λ = 2, seed 0")


def test_a_file_of_translations_is_uploaded_and_a_wrong_one_is_explained(page, client, tmp_path):
    lines = spanish(small_set())
    folder = write_set(tmp_path / "s", small_set())
    page.goto("/upload/translation")
    choose(page, "Challenge set for gender", "My own files")
    upload(page, "Choose or drop files", *sorted(folder.iterdir()))
    expect(page.locator("#system-challenge-box")).to_contain_text("Sent")
    faults = {"whole.txt": "choose its language", "cut.en-es.txt": "333", "mine.en-es.txt": None}
    for name, written in zip(faults, (lines, lines[:-3], ["", *lines[1:]]), strict=True):
        upload(page, "a file of translations", write_lines(tmp_path / name, written))
        expect(page.get_by_text(f"Sent {name}")).to_be_visible()
        page.get_by_role("button", name="Score").click()
        if faults[name]:
            expect(page.locator("#system-fault")).to_contain_text(faults[name])
    expect(card(page, "scores")).to_contain_text("99.7", timeout=120_000)
    expect(card(page, "scores")).to_contain_text("into Spanish")
    expect(page.locator("[data-card]:visible")).to_have_count(3)  # with errors, and the table
    expect(page.locator("[data-action=play]")).to_be_hidden()
    expect(page.get_by_role("link", name="Attention")).to_have_count(0)
    assert "checkpoint" not in rows_of(page, "occupations")[0]["source"]
    look(page, "translation-file")
    expect(page.locator("#notices")).to_contain_text("empty")


def test_the_english_to_translate_is_that_of_the_chosen_study(page, client, translated):
    page.goto(f"/upload/translation?study={translated.id}")
    with page.expect_download() as started:
        page.get_by_role("link", name="Download the English").click()
    sentences = [row.sentence for row in client.challenge(translated.id).rows]
    assert started.value.path().read_text().splitlines() == sentences
    for path in ("upload/translation", "new/translation", "new"):
        page.goto(f"/{path}")
        expect(page.get_by_role("link", name="Cancel")).to_be_visible()
        look(page, path.replace("/", "-"))
