"""Reading a model's word list: one word a line, a table with counts or ids, or JSON."""

import csv
import json
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from biasline.domain.corpora import TextFile
from biasline.domain.errors import InputError
from biasline.domain.files.text import read_text

_NUMBER = r"[-+−]?\d[\d{marks}]{{0,24}}(?:[eE][-+]?\d+)?"
_MARKS = ".,'’ \xa0\u202f"  # inside a number, unless one of them separates the columns
_ANY_NUMBER = re.compile(_NUMBER.format(marks=_MARKS))
_WHOLE = re.compile(rf"(\d{{1,3}}(?:[{_MARKS}]\d{{3}})+|\d+)(?:[.,]00?)?")
_QUOTED = re.compile(r'"(?:[^"]|"")*"')
_SPECIAL = re.compile(r"<[^\s,;]+>|\[[^\s,;]+\]")
_COLUMNS = re.compile(r"\S[\t,;|]|\s\d")
_HEADINGS = {"word", "words", "token", "tokens", "vocab", "vocabulary", "term"}
_JSON = re.compile(r'\s*(\[\s*)?[\[{]\s*"([^"\\\n]|\\.)*"\s*[,:]')
_PANDAS_HEADING = re.compile(r"0([\t,;]1([\t,;]2)?)?")  # of columns that have no names
_SAMPLE, _LINE_LIMIT, _COLUMN_LIMIT = 500, 1000, 8
_ENOUGH_TO_TELL = 20  # fewer counts may well all differ, and lie close together

Numbers = Sequence[int | None]


@dataclass(frozen=True)
class WordList:
    """In the order of the rows. `first_id` is the lowest id, if the file gives ids."""

    words: list[str]
    first_id: int | None = None


def read_word_list(file: TextFile, rows: int | None = None) -> WordList:
    """`rows`, the embedding's, tells whether an empty line or a heading is one of the words."""
    text = read_text(file.path, file.name, file.encoding)
    if not text.strip():
        raise InputError(
            f"{file.name} is empty; it needs one word a line, in the embedding's order."
        )
    lines = text.split("\n")
    while not lines[-1].strip(" \t"):
        lines.pop()
    if _PANDAS_HEADING.fullmatch(first := lines[0]):
        is_spare = sum(map(bool, lines)) - 1 == rows or first in lines[1:]
        if is_spare:  # a table passes over an empty line, and so keeps its lines' numbers
            lines[:1] = [] if first == "0" else [""]
    if _JSON.match(text):
        found = _from_json(file.name, text)
    elif pattern := _line_pattern(lines):
        found = _from_table(file.name, lines, pattern, rows)
    else:
        found = WordList(_from_lines(file.name, lines, rows))
    _refuse_repeats(file.name, found.words)
    return found


def _from_lines(name: str, lines: list[str], rows: int | None) -> list[str]:
    words = _unquoted([line.strip(" \t") for line in lines])
    pieces = sum(len(re.findall(r"[^\s,;]+", word)) for word in words)
    if pieces > _ENOUGH_TO_TELL and pieces > 4 * len(words) and 2 * len(words) < (rows or pieces):
        raise InputError(
            f"{name} has many words on a line, as a printed Python list has; save it with one "
            'word a line, as "\\n".join(words) gives, or as JSON.'
        )
    if 2 * sum(bool(_COLUMNS.search(word)) for word in words) > len(words) > 1:
        raise InputError(
            f"{name} has several columns, and which holds the words is not plain; list the words "
            "alone, one a line, in the order of the rows."
        )
    if rows is None or len(words) == rows:
        return words
    filled = [word for word in words if word]
    # A word has no spaces, so lines with some can only be a title, if they lead and are too many.
    title = filled[: max(len(filled) - rows, 0)]
    if all(" " in line or line.lower() in _HEADINGS for line in title):
        filled = filled[len(title) :]
    return filled if len(filled) == rows or words.count("") > 1 else words


def _line_pattern(lines: list[str]) -> re.Pattern[str] | None:
    """For a table with one column of words and some of numbers, which are its groups."""
    filled = [line for line in lines if line.strip(" \t,;|")]
    sample = [line[:_LINE_LIMIT] for line in filled[:: len(filled) // _SAMPLE + 1]]
    for separator in "\t;,| ":
        if (shape := _shape([_cells(line, separator) for line in sample])) is None:
            continue
        number = _NUMBER.format(marks=_MARKS.replace(separator, ""))
        cells = {
            "word": "(?P<word>.*?)",
            "number": rf'("{_ANY_NUMBER.pattern}"|{number})',
            "other": f"[^{separator}]*+",
        }
        between = "[ \t]++" if separator == " " else f"[{separator}] *+"
        start = "" if shape[0] == "word" else " *+"
        # fairseq marks an entry that replaces one of its special tokens.
        end = r"(?: #fairseq:overwrite)?[ \t]*+"
        pattern = re.compile(start + between.join(cells[kind] for kind in shape) + end)
        if 3 * sum(bool(pattern.fullmatch(line)) for line in sample) >= 2 * len(sample):
            return pattern
    return None


def _cells(line: str, separator: str) -> list[str]:
    if separator == " ":
        return line.split()
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator))]


def _shape(table: list[list[str]]) -> list[str] | None:
    """What each column holds. The words are the only text that differs from line to line."""
    width = max(Counter(map(len, table)).most_common(1), default=(0, 0))[0]
    shape = []
    for column in zip(*(row for row in table if len(row) == width <= _COLUMN_LIMIT), strict=True):
        if 3 * sum(bool(_ANY_NUMBER.fullmatch(cell)) for cell in column) >= 2 * len(column):
            shape.append("number")
        else:
            shape.append("word" if 2 * len(set(column)) > len(column) else "other")
    return shape if shape.count("word") == 1 and "number" in shape else None


def _from_table(
    name: str, lines: list[str], pattern: re.Pattern[str], rows: int | None
) -> WordList:
    words: list[str] = []
    numbers: list[list[int | None]] = []
    place, header = pattern.groupindex["word"] - 1, 0
    for number, line in enumerate(lines, start=1):
        if len(line) < _LINE_LIMIT and (match := pattern.fullmatch(line)):
            cells = list(match.groups())
            words.append(cells.pop(place).strip(" \t"))
            numbers.append([_whole(cell) for cell in cells])
        elif _SPECIAL.fullmatch(word := line.strip(" \t,;|")):  # these often have no count
            words.append(word)
            numbers.append([None] * (pattern.groups - 1))
        elif word and words:
            raise _odd_line(name, lines, number)
        elif word:
            header = number
    # Where words are lacking, a first line that names no column may be one of them.
    is_named = _HEADINGS.intersection(re.findall("[a-z]+", lines[header - 1].lower()))
    if header and len(words) < (rows or 0) and not is_named:
        raise _odd_line(name, lines, header)
    return _in_order(name, _unquoted(words), list(zip(*numbers, strict=True)))


def _odd_line(name: str, lines: list[str], number: int) -> InputError:
    return InputError(
        f"Line {number:,} of {name}, {lines[number - 1][:40]!r}, is not a word with its number "
        "like the other lines; correct it, or list the words alone in the order of the rows."
    )


def _whole(cell: object) -> int | None:
    match = _WHOLE.fullmatch(str(cell).strip('" ')[:30])
    return int(re.sub(r"\D", "", match[1])) if match else None


def _unquoted(words: list[str]) -> list[str]:
    """If a CSV writer made the file, every word with a quotation mark is itself in quotes."""
    if not all(_QUOTED.fullmatch(word) for word in words if '"' in word):
        return words
    plain = [word[1:-1].replace('""', '"') if '"' in word else word for word in words]
    is_needed = any(re.search(r'[",;]', word) for word in plain)
    is_everywhere = 2 * sum('"' in word for word in words) > len(words)
    return plain if is_needed or is_everywhere else words


def _in_order(name: str, words: list[str], columns: Sequence[Numbers]) -> WordList:
    """By a column of ids if there is one. Counts leave the order as it is."""
    by_ids = [_by_ids(name, words, column) for column in columns if _are_ids(column)]
    if any(other.words != by_ids[0].words for other in by_ids):
        raise InputError(
            f"{name} has two columns of ids, in different orders; keep the one that gives the rows."
        )
    return by_ids[-1] if by_ids else WordList(words)


def _are_ids(column: Numbers) -> bool:
    """Ids nearly all differ and lie close together. Counts repeat, or lie far apart."""
    distinct = sorted({number for number in column if number is not None})
    if len(distinct) < max(2, 0.9 * len(column)):
        return False
    if len(column) < _ENOUGH_TO_TELL:
        return distinct[0] <= 1 and distinct[-1] - distinct[0] == len(column) - 1
    falls = list(column) == sorted(column, key=lambda number: -(number or 0))
    is_dense = distinct[len(distinct) * 9 // 10] - distinct[0] < 2 * len(column)
    return is_dense and (distinct[0] <= 1 or not falls) and distinct[0] < len(column)


def _by_ids(name: str, words: Sequence[str], column: Numbers, are_ids: bool = False) -> WordList:
    """`are_ids` where the numbers cannot be counts."""
    ids = [number for number in column if number is not None]
    first = min(ids, default=0)
    if lacking := set(range(first, first + len(words))).difference(ids):
        raise InputError(
            f"In {name} no word has the id {min(lacking):,}; give every row of the embedding its "
            "word, or list the words alone in the order of the rows."
        )
    if first and not are_ids and ids == sorted(ids, reverse=True):
        raise InputError(
            f"The numbers in {name} fall by one on each line, so they may be counts or ids; list "
            "the words alone in the order of the rows."
        )
    return WordList([word for _, word in sorted(zip(ids, words, strict=True))], first)


def _from_json(name: str, text: str) -> WordList:
    data = _vocabulary_in(_parsed(name, text))
    items = list(data.values()) if isinstance(data, dict) else data
    if isinstance(data, dict) and data:
        if all(isinstance(item, str) for item in items) and all(map(str.isdecimal, data)):
            return _by_ids(name, items, [_whole(key) for key in data], are_ids=True)
        if _are_ids(ids := [_whole(item) for item in items]) or set(ids) == {0}:
            return _by_ids(name, list(data), ids, are_ids=0 in ids)
    elif isinstance(data, list) and all(isinstance(item, str) for item in data):
        return WordList(data)
    elif isinstance(data, list) and (records := _records(data)):
        return _in_order(name, *records)
    raise InputError(f"{name} must be a list of words, or map each word to its row.")


def _parsed(name: str, text: str) -> Any:
    try:
        is_lines = re.match(r"\{.*\}\s*\n\s*\{", text)
        return (
            [json.loads(s) for s in text.split("\n") if s.strip()] if is_lines else json.loads(text)
        )
    except json.JSONDecodeError as error:
        raise InputError(f"{name} is not valid JSON at line {error.lineno}: {error.msg}.") from None
    except (ValueError, RecursionError):
        raise InputError(f"{name} is not JSON that can be read; save it again.") from None


def _vocabulary_in(data: Any) -> Any:
    """In word_language_model's Dictionary, torchtext's Vocab or a word-level tokenizer.json."""
    for key in ("idx2word", "itos", "word2idx", "stoi", "model", "vocab", "words"):
        if isinstance(data, dict) and isinstance(data.get(key), list | dict):
            data = data[key]
    return data


def _records(data: list[Any]) -> tuple[list[str], list[Numbers]] | None:
    """Pairs or objects that each hold one word and some numbers."""
    keys = list(data[0]) if isinstance(data[0], dict) else None
    rows = [[r.get(key) for key in keys] if keys and isinstance(r, dict) else r for r in data]
    if not all(isinstance(row, list) and len(row) == len(rows[0]) for row in rows):
        return None
    columns = list(zip(*rows, strict=True))
    numbers = [c for c in columns if all(_ANY_NUMBER.fullmatch(str(cell)) for cell in c)]
    texts = [c for c in columns if c not in numbers]
    if len(texts) != 1 or not all(isinstance(word, str) for word in texts[0]):
        return None
    return list(texts[0]), [[_whole(cell) for cell in column] for column in numbers]


def _refuse_repeats(name: str, words: Sequence[str]) -> None:
    seen: dict[str, int] = {}
    for number, word in enumerate(words, start=1):
        if seen.setdefault(word, number) != number:
            raise InputError(
                f"{name} has {word!r} as both entry {seen[word]} and entry {number}; "
                "each word needs one row."
            )
