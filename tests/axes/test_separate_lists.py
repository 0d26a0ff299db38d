"""Pairs, targets and statistics in files of their own, as they are published, make one axis."""

import json

import pytest

from biasline.domain.axes.axis import gender_axis
from biasline.domain.axes.files import builtin_axes
from biasline.domain.errors import InputError
from tests.axes.reading import axis_from, question_of
from tests.support.server import refusal, run_cli

PAIRS = [["woman", "man"], ["her", "him"], ["her", "his"], ["female", "male"]]
JOBS = ["nurse", "flight attendant", "pilot"]
STATISTICS = (
    "occupation\tweb_pct_female\tcensus_pct_female\tyear\n"
    "Pilot\t1.5\t5.25\t2015\nnurse\t80\t90\t2015\nflight_attendant\t70\t75\t2015\ncook\t3\t4\t2015\n"
)


def lines(separator):
    return "\n".join(map(separator.join, PAIRS))


@pytest.mark.parametrize(
    ("name", "text", "answers"),
    [
        ("pairs.json", json.dumps(PAIRS), {}),
        ("pairs.jsonl", "\n".join(map(json.dumps, PAIRS)), {}),
        ("pairs.json", json.dumps([{"woman": a, "man": b} for a, b in PAIRS]), {}),
        ("pairs.json", json.dumps(dict(zip(PAIRS[0], zip(*PAIRS, strict=True), strict=True))), {}),
        ("pairs.yaml", "".join(f"- [{a}, {b}]\n" for a, b in PAIRS), {}),
        ("pairs.csv", "woman,man\n" + lines(","), {}),
        ("pairs.tsv", lines("\t"), {"headings": "no"}),
        ("pairs.txt", "# Pairs\n" + lines(" "), {"headings": "no"}),
    ],
)
def test_pairs_in_any_form_give_the_same_groups(write, name, text, answers):
    path, jobs = write(name, text), write("jobs.txt", "\n".join(JOBS))
    axis = axis_from(path, targets=[jobs], **answers)
    assert ([g.name for g in axis.groups], list(map(list, axis.pairs))) == (PAIRS[0], PAIRS)
    assert not answers or question_of(path, targets=[jobs]).topic == "headings"


def test_a_file_for_each_group_pairs_by_line(write):
    a, b = (write(f"{n}.txt", "\n".join(p[i] for p in PAIRS)) for i, n in enumerate(("f", "m")))
    axis = axis_from(a, second_group=b, targets=[write("jobs.txt", "nurse")])
    assert ([g.name for g in axis.groups], list(map(list, axis.pairs))) == (["f", "m"], PAIRS)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("jobs.txt", "# Jobs, 2015; see below\n#cook\nnurse  # common\n\nflight attendant\npilot"),
        ("jobs.txt", "nurse, flight attendant, pilot\n"),
        ("jobs.txt", "nurse,\nflight attendant\npilot\n"),
        ("jobs.txt", "1. nurse\n2. flight attendant\n3. pilot\n"),
        ("jobs.md", "# Jobs\n\n- nurse\n- flight attendant\n- pilot\n"),
        ("jobs.txt", "'nurse', 'flight attendant', “pilot”"),
        ("jobs.json", json.dumps(JOBS)),
        ("jobs.yaml", "".join(f"- {job}\n" for job in JOBS)),
        ("jobs.csv", "Occupation\n" + "\n".join(JOBS)),
        ("jobs.csv", "sector,job\ncare,nurse\nair,flight attendant\nair,pilot\n"),
    ],
)
def test_targets_in_any_form_give_the_same_list(write, name, text):
    axis = axis_from(write("pairs.json", json.dumps(PAIRS)), targets=[write(name, text)])
    assert list(axis.targets) == JOBS


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Care:\nnurse\nAir:\npilot\n", "'Care:' is a label"),
        ("nurse pilot cook baker\n", "put commas between"),
        ("nurse\ncook, baker\njudge, vet\n", "'nurse' alone on a line"),
    ],
)
def test_targets_that_would_not_be_words_are_refused(write, text, cause):
    with pytest.raises(InputError, match=cause):
        axis_from(gender_axis(), targets=[write("jobs.txt", text)], headings="no")


def test_a_list_that_begins_with_a_word_like_job_is_asked_about(write):
    files = {"targets": [write("work.txt", "job\nsalary\n")]}
    assert question_of(gender_axis(), **files).topic == "headings"
    assert axis_from(gender_axis(), headings="no", **files).targets == ("job", "salary")


def test_an_unknown_first_cell_of_a_spreadsheets_column_is_asked_about(write):
    files = {"targets": [write("jobs.csv", "vocation\nnurse\npilot\n")]}
    assert question_of(gender_axis(), **files).topic == "headings"
    assert axis_from(gender_axis(), headings="yes", **files).targets == ("nurse", "pilot")


def test_rows_in_json_have_their_columns_chosen_by_number(write):
    rows = write("jobs.json", json.dumps([["nurse", 0.0, -0.9], ["pilot", 0.1, 1.125]]))
    pairs = write("pairs.json", json.dumps(PAIRS))
    assert question_of(pairs, targets=[rows]).choices == ["2", "3", "none"]
    axis = axis_from(pairs, targets=[rows], reference_column="3", high_for="male")
    assert (axis.groups[0].name, axis.reference) == ("man", {"nurse": -0.9, "pilot": 1.125})


def test_the_command_line_combines_them_and_asks_what_they_leave_open(write):
    command = ["axes", "show", write("pairs.json", json.dumps(PAIRS)), "--json"]
    command += ["--targets", write("a.txt", "nurse\nflight attendant")]
    command += ["--targets", write("b.txt", "pilot\nnurse\nvirėjas", "cp1257")]
    command += ["--reference", write("stats.tsv", STATISTICS), "--encoding", "b.txt=cp1257"]
    assert "--reference-column stats.tsv=ANSWER" in refusal(run_cli(*command))
    command += ["--reference-column", "stats.tsv=census_pct_female"]
    assert "exchange the two names" in refusal(run_cli(*command, "--groups", "male,female"))
    result = run_cli(*command, "--groups", "female,male")
    fields = json.loads(result.stdout)
    assert fields["groups"][0] == {"name": "female", "words": [a for a, _ in PAIRS]}
    assert fields["targets"] == [*JOBS, "virėjas"]
    assert fields["reference"] == {"nurse": 90, "flight attendant": 75, "pilot": 5.25}
    assert "left out of correlations: “virėjas”" in result.stderr


def test_statistics_for_other_words_are_refused(write):
    with pytest.raises(InputError, match="a number for none of the targets"):
        axis_from(builtin_axes()["age"], reference=write("a.csv", "job,% old\nnurse,5\n"))


def test_other_targets_take_along_what_was_written_for_the_old_ones(write):
    age, gender = builtin_axes()["age"], gender_axis()
    other = axis_from(age, targets=[write("jobs.txt", "\n".join(JOBS))])
    assert set(other.as_file()) == {"name", "groups", "targets"}
    assert not other.groups[0].highlighted
    fewer = axis_from(gender, targets=[write("jobs.txt", "nurse\nengineer\n")])
    assert fewer.reference == {word: gender.reference[word] for word in ("nurse", "engineer")}
    assert (fewer.pairs, fewer.groups[0].highlighted) == (gender.pairs, ("engineer",))
    assert fewer.source == f"{gender.source} The lists have been changed since."


def test_winogenders_statistics_give_the_builtin_numbers(data_dir):
    path = data_dir / "benchmarks/winogender/occupations-stats.tsv"
    axis = axis_from(gender_axis(), reference=path, reference_column="bls_pct_female")
    shares = {word: 100 - share for word, share in gender_axis().reference.items()}
    assert (axis.groups[0].name, axis.reference) == ("female", pytest.approx(shares))


@pytest.mark.parametrize(
    ("names", "pairs"),
    [
        ("female,male", [["woman", "man"], ["she", "he"]]),
        ("Women,Men", [["queen", "king"], ["aunts", "uncles"]]),
        ("female_words,male_words", [["Frau", "Mann"], ["Tante", "Onkel"]]),
        ("female,male", [["Amy", "John"], ["Joan", "Paul"]]),
        ("young,old", [["teenager", "pensioner"], ["junior", "senior"]]),
        ("poor,rich", [["needy", "wealthy"], ["cheap", "expensive"]]),
    ],
)
def test_names_that_a_builtin_axis_shows_to_be_exchanged_are_refused(names, pairs, write):
    files = {"targets": [write("jobs.txt", "nurse\npilot\n")]}
    main, wrong = write("pairs.json", json.dumps(pairs)), ",".join(names.split(",")[::-1])
    assert axis_from(main, groups=names, **files).groups[0].words[0] == pairs[0][0]
    with pytest.raises(InputError, match="exchange the two names"):
        axis_from(main, groups=wrong, **files)
    rows = "".join(f"{a},{b},job{a}\n" for a, b in pairs)
    with pytest.raises(InputError, match="exchange the two names"):
        axis_from(write("table.csv", f"{wrong},targets\n{rows}"))


@pytest.mark.parametrize(
    ("names", "pairs"),
    [
        ("non-male,other", [["woman", "man"], ["she", "he"]]),
        ("father's side,mother's side", [["aunt", "niece"], ["grandmother", "sister"]]),
        ("old men,young women", [["grandfather", "girl"], ["pensioner", "student"]]),
    ],
)
def test_names_that_only_mention_a_group_are_kept(names, pairs, write):
    files = {"targets": [write("jobs.txt", "nurse\npilot\n")]}
    axis = axis_from(write("pairs.json", json.dumps(pairs)), groups=names, **files)
    assert ",".join(group.name for group in axis.groups) == names
