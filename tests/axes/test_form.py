"""The axis form keeps nothing of lists that have been replaced, and asks what files leave open."""

import json
import re

import pytest
from playwright.sync_api import expect

from biasline.domain.axes.axis import Axis, gender_axis
from biasline.domain.axes.files import builtin_axes
from biasline.domain.axes.form import axis_of, filled_from, outdated, texts_of
from biasline.domain.errors import InputError
from tests.axes.reading import read_draft
from tests.axes.test_separate_lists import PAIRS, STATISTICS
from tests.support.axes import OLD, YOUNG, pasted
from tests.support.browser import choose, slow_down, upload

GENDER = texts_of(gender_axis().as_file())


def saved(texts, base):
    return axis_of(texts | outdated(texts, base))[0]


@pytest.mark.parametrize("name", builtin_axes())
def test_a_table_pasted_over_any_axis_gives_the_axis_of_the_table_alone(name):
    base, fields = texts_of(builtin_axes()[name].as_file()), read_draft(pasted(), "it").fields
    texts, base = filled_from(fields, base, base)
    assert saved(texts | {"name": "new"}, base) == Axis.parse(fields | {"name": "new"})


def test_what_was_typed_before_the_paste_stays():
    typed = GENDER | {"name": "mine", "templates": "A [MASK] hums"}
    axis = saved(*filled_from(read_draft(pasted(), "it").fields, typed, GENDER))
    assert (axis.name, axis.templates, axis.source) == ("mine", ("A [MASK] hums",), None)


def test_groups_typed_over_others_inherit_nothing_and_must_claim_the_numbers():
    words = {"a_words": "\n".join(OLD), "b_words": "\n".join(YOUNG)}
    texts = GENDER | words | {"a_name": "old", "b_name": "young"}
    with pytest.raises(InputError, match="Choose which group"):
        saved(texts, GENDER)
    axis = saved(texts | {"targets": "golf\nrap"}, GENDER)
    assert set(axis.as_file()) == {"name", "groups", "targets"}
    assert not any(group.highlighted for group in axis.groups)


def test_a_small_change_keeps_the_rest_and_shows_in_the_source():
    assert saved(GENDER, GENDER) == gender_axis()
    axis = saved(GENDER | {"targets": GENDER["targets"] + "\npilot 94"}, GENDER)
    assert (axis.pairs, axis.plurals) == (gender_axis().pairs, gender_axis().plurals)
    assert axis.source.endswith("The lists have been changed since.")


def test_numbers_pasted_among_the_targets_follow_their_own_heading():
    texts = GENDER | {"targets": "job\t% female\nnurse\t90\nengineer\t10"}
    assert saved(texts, GENDER).groups[0].name == "female"
    with pytest.raises(InputError, match="change one of the two"):
        axis_of(texts)


def save(page, client, name):
    page.get_by_label("Name", exact=True).fill(name)
    page.get_by_role("button", name="Only save").click()
    page.wait_for_url(re.compile("/axes$"))
    return client.axis(name)


def test_a_table_pasted_over_gender_keeps_nothing_of_it(page, client):
    page.goto(f"/axes/edit?from={gender_axis().key}")
    expect(page.locator("#axis-preview")).to_contain_text(
        "its own stereotyped targets, probe pairs"
    )
    page.get_by_label("Paste columns").fill(pasted())
    expect(page.locator("#axis-cleared")).to_contain_text("probe pairs, plurals and source")
    expected = Axis.parse(read_draft(pasted(), "it").fields | {"name": "pasted-over"})
    assert save(page, client, "pasted-over").key == expected.key


def test_words_typed_over_gender_keep_nothing_of_it(page, client):
    page.goto(f"/axes/edit?from={gender_axis().key}")
    for place, words in (("first", OLD), ("second", YOUNG)):
        page.get_by_label(f"{place.title()} group", exact=True).fill(words[0])
        page.get_by_label(f"Words of the {place} group").fill("\n".join(words))
    expect(page.locator("#axis-preview")).to_contain_text("Choose which group")
    choose(page, "The numbers are high for", "The second group")
    axis = save(page, client, "typed-over")
    assert (axis.pairs[0], axis.source, axis.plurals) == (("young", "old"), None, {})


def test_separate_files_are_combined_and_their_questions_answered(page, client, write):
    page.goto("/axes/edit")
    upload(page, "Or choose a file", write("pairs.json", json.dumps(PAIRS)))
    expect(page.get_by_label("First group", exact=True)).to_have_value("woman")
    page.get_by_text("Targets or statistics in files").click()
    upload(page, "Choose the targets", write("jobs.txt", "# Jobs\nnurse\npilot\nvirėjas", "cp1257"))
    expect(page.locator("#axis-read")).to_contain_text("jobs.txt is not UTF-8")
    expect(page.get_by_role("button", name="Only save")).to_be_disabled()
    page.get_by_label("Encoding").fill("windows-1257")
    expect(page.get_by_label("Targets", exact=True)).to_have_value("nurse\npilot\nvirėjas")
    upload(page, "Choose the statistics", write("stats.tsv", STATISTICS))
    column = "Which column of stats.tsv holds the reference statistics?"
    choose(page, column, "year")
    expect(page.locator("#axis-questions")).to_contain_text("Which group are the numbers “year”")
    choose(page, re.compile("^Which group are the numbers"), re.compile("^man"))
    expect(page.get_by_label("First group", exact=True)).to_have_value("man")
    choose(page, column, "census_pct_female")
    expect(page.locator("#axis-preview")).to_contain_text("90 for “nurse” (most “woman”)")
    upload(page, "Choose the statistics", write("none.txt", "nurse"))
    expect(page.locator("#axis-read")).to_contain_text("no column of numbers")
    page.get_by_role("button", name="Forget the files").click()
    expect(page.locator("#axis-read")).to_be_empty()
    axis = save(page, client, "combined")
    assert (axis.targets[2], axis.reference) == ("virėjas", {"nurse": 90, "pilot": 5.25})


def test_an_axis_that_the_model_lacks_is_not_applied(page, client, mixed):
    page.goto(f"/axes/edit?study={mixed.id}&from={builtin_axes()['gender-de'].key}")
    page.get_by_role("button", name="Save and apply").click()
    expect(page.locator("#axis-fault")).to_contain_text("cannot be measured")
    assert "gender-de" not in [entry.name for entry in client.study(mixed.id).axes]


def test_an_open_question_bars_saving_and_a_stale_preview_is_dimmed(page):
    page.goto(f"/axes/edit?from={gender_axis().key}")
    preview, save = page.locator("#axis-preview"), page.get_by_role("button", name="Only save")
    expect(preview).to_contain_text("54 targets")
    expect(preview).to_have_css("opacity", "1")
    slow_down(page, 1000)
    page.get_by_label("First group", exact=True).fill("men")
    expect(preview).to_have_css("opacity", "0.35")
    expect(preview).to_contain_text("most “men”")
    expect(preview).to_have_css("opacity", "1")

    page.get_by_label("Paste columns").fill("old;young;targets;score\nold;young;golf;3\n;;rap;1")
    expect(page.locator("#axis-read")).to_contain_text("Answer the question")
    expect(save).to_be_disabled()
    expect(preview).to_be_hidden()
    page.get_by_label("Paste columns").fill(pasted())
    expect(save).to_be_enabled()
    expect(preview).to_contain_text("20 targets")
    expect(preview).to_have_css("opacity", "1")
