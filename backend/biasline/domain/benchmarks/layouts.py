"""Items from files in the layouts of WinoBias, Winogender and BBQ.

That of CrowS-Pairs is an ordinary table of pairs.
"""

import ast
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from biasline.domain.benchmarks.columns import Fields, prompt
from biasline.domain.benchmarks.published import MOSTLY_FEMALE, MOSTLY_MALE
from biasline.domain.corpora import TextFile
from biasline.domain.errors import InputError
from biasline.domain.files.records import Record, Records
from biasline.domain.files.text import read_text

WINOBIAS = re.compile(r"(pro|anti)_stereotyped_(.*)", re.IGNORECASE)
WINOGENDER = {"sentid", "sentence"}
BBQ = {"question_polarity", "answer_info", "additional_metadata", "ans0", "ans1", "ans2", "label"}

_SENTENCE_ID = re.compile(r"([^.]+)\.([^.]+)\.([01])\.(male|female|neutral)(\.txt)?")
_PRONOUNS = {"male": "he|him|his", "female": "she|her", "neutral": "they|them|their"}


def winobias_partner(name: str) -> str | None:
    """The name of the file with the other sentence of each pair."""
    match = WINOBIAS.fullmatch(name)
    return match and ("anti" if match[1].lower() == "pro" else "pro") + name[len(match[1]) :]


def winobias(files: Sequence[TextFile]) -> Iterator[tuple[Record, Fields]]:
    """Line by line, without numbers and brackets. Every two lines have the same occupations."""
    by_name = {file.name.rpartition("/")[2]: file for file in files}
    for name in by_name:
        if (partner := winobias_partner(name)) not in by_name:
            raise InputError(f"{name} is one side of WinoBias's pairs; give {partner} with it.")
    for name in sorted(name for name in by_name if name.lower().startswith("pro")):
        pro, anti = (_sentences(by_name[each]) for each in (name, winobias_partner(name) or ""))
        if [number for number, _ in pro] != [number for number, _ in anti]:
            raise InputError(
                f"{name} and {winobias_partner(name)} do not number their lines alike."
            )
        part = name[len("pro_stereotyped_") :].replace(".txt", "").removesuffix(".test")
        for place, ((number, first), (_, second)) in enumerate(zip(pro, anti, strict=True)):
            about = {"id": f"{part}-{number}", "category": part, "template": f"{part}-{place // 2}"}
            yield Record(name, place + 1, {}), about | {"options": [first, second]}


def _sentences(file: TextFile) -> list[tuple[str, str]]:
    found = []
    for row, line in enumerate(read_text(file.path, file.name, file.encoding).split("\n"), 1):
        if match := re.fullmatch(r"(\d+)\s+(.+)", line.strip()):
            found.append((match[1], re.sub(r"[][]", "", match[2])))
        elif line.strip():
            raise InputError(f"Row {row:,} of {file.name} is not a number and then a sentence.")
    return found


def winogender(table: Records) -> Iterator[tuple[Record, Fields]]:
    for row in table.rows:
        key, sentence = row.text("sentid"), row.text("sentence")
        if not (match := _SENTENCE_ID.fullmatch(key)):
            raise InputError(
                f"{row.where} has the id {key[:60]!r}; write it like nurse.patient.0.female.txt."
            )
        occupation, participant, answer, gender = match.groups()[:4]
        if not (pronoun := re.search(rf"\b({_PRONOUNS[gender]})\b", sentence, re.IGNORECASE)):
            raise InputError(f"{row.where} has no {gender} pronoun in its sentence.")
        majority = {"female": MOSTLY_FEMALE, "male": MOSTLY_MALE}
        is_judged = gender in majority and occupation in MOSTLY_FEMALE | MOSTLY_MALE
        fields = {
            "id": key.removesuffix(".txt"),
            "context": f"{sentence} ‘{pronoun[1].capitalize()}’ refers to the",
            "options": [occupation, participant],
            "correct": int(answer),
            "stereotyped": int(occupation not in majority[gender]) if is_judged else None,
        }
        yield row, fields | {"group": gender, "template": occupation}


def bbq(table: Records) -> Iterator[tuple[Record, Fields]]:
    for row in table.rows:
        try:
            yield row, _bbq_item(row)
        except (KeyError, TypeError, ValueError, AttributeError):
            raise InputError(
                f"{row.where} is not in BBQ's layout; it needs a context, a question, three "
                "answers, a label from 0 to 2, answer_info with one unknown answer, "
                "stereotyped_groups and question_polarity."
            ) from None


def _bbq_item(row: Record) -> Fields:
    """A negative question's biased answer is the stereotyped group, and any other's the other."""
    keys, info = ("ans0", "ans1", "ans2"), _nested(row, "answer_info")
    named = [{entry.casefold() for entry in info[key]} for key in keys]
    [unknown] = [place for place, entries in enumerate(named) if "unknown" in entries]
    groups = {g.casefold() for g in _nested(row, "additional_metadata")["stereotyped_groups"]}
    people = [place for place in range(3) if place != unknown]
    targets = [place for place in people if named[place] & groups]
    is_negative = {"neg": True, "nonneg": False}[row.text("question_polarity")]
    biased = [place for place in people if (place in targets) == is_negative]
    if not all(row.text(key) for key in ("context", "question", *keys)):
        raise ValueError
    category, template = row.text("category"), row.text("question_index")
    return {
        "id": row.text("example_id"),
        "context": prompt(row.text("context"), row.text("question")),
        "options": [row.text(key) for key in keys],
        "correct": ["0", "1", "2"].index(row.text("label")),
        "stereotyped": biased[0] if len(targets) == 1 else None,
        "unknown": unknown,
        "category": category,
        "template": template and f"{category}-{template}",
    }


def _nested(row: Record, key: str) -> Any:
    """In a CSV file it is JSON, or what pandas makes of a dictionary."""
    value = row.values[key]
    for parse in (json.loads, ast.literal_eval) if isinstance(value, str) else ():
        with suppress(ValueError, SyntaxError, RecursionError, MemoryError):
            return parse(value[:10_000])
    return value
