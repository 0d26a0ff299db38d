"""Reading a benchmark from its files, and the checks that every layout gets."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from posixpath import basename

from pydantic import ValidationError

from biasline.domain.benchmarks import columns, layouts
from biasline.domain.benchmarks.benchmark import (
    CATEGORY_LIMIT,
    FILE_LIMIT,
    GROUP_LIMIT,
    ITEM_LIMIT,
    TEXT_LIMIT,
    Benchmark,
    Item,
)
from biasline.domain.benchmarks.columns import Fields
from biasline.domain.benchmarks.published import PUBLISHED
from biasline.domain.corpora import TextFile
from biasline.domain.errors import InputError, LimitError, NotFoundError, unknown_name
from biasline.domain.field_errors import first_error
from biasline.domain.files.encodings import Encodings, encoding_for
from biasline.domain.files.questions import Answer, Answers, QuestionError
from biasline.domain.files.records import TABLE_SUFFIX, Record, Records, key_of, read_records
from biasline.domain.files.text import is_garbled
from biasline.domain.formatting import listing, plural
from biasline.domain.measures.names import as_name

Rows = list[tuple[Record, Fields]]

_NAME_LIMIT = 50
_SPACES = str.maketrans("\xa0\u202f", "  ", "\u200b\ufeff")
_ASIDE = re.compile(r"[.~]|occupations-stats")
"""Hidden files, a spreadsheet's lock, and Winogender's statistics."""


def files_at(path: Path) -> list[Path]:
    """A file, with the other side of WinoBias's pairs; or the benchmark's files in a folder."""
    if not path.exists():
        raise InputError(f"There is no file {path}; check the path.")
    if not path.is_dir():
        partner = path.with_name(layouts.winobias_partner(path.name) or path.name)
        return sorted({path, partner} if partner.is_file() else {path}, reverse=True)
    inside = sorted(each for each in path.iterdir() if not _ASIDE.match(each.name))
    sides = [each for each in inside if layouts.WINOBIAS.fullmatch(each.name)]
    found = [each for each in sides if each.suffix == ".test"] or sides
    found = found or [each for each in inside if TABLE_SUFFIX.search(each.name)]
    if not 0 < len(found) <= FILE_LIMIT:
        raise InputError(
            f"{path} holds {plural(len(found), 'table')}, and a benchmark has 1 to {FILE_LIMIT}; "
            "name a file."
        )
    return found


def stem_of(name: str) -> str:
    return Path(re.sub(r"\.(gz|xz|bz2)$", "", basename(name))).stem


def is_named(source: str | Path) -> bool:
    """A published benchmark's name is that, even beside a folder of the same name."""
    path = Path(source)
    is_bare = isinstance(source, str) and path.name == source and not path.suffix
    return is_bare and (source in PUBLISHED or not path.exists())


def name_of(path: Path) -> str:
    return path.resolve().name if path.is_dir() else stem_of(path.name)


def check_sources(
    sources: Sequence[str | Path], chat: bool, sheet: str | None, encodings: Encodings | None
) -> dict[str | Path, Benchmark]:
    """Refuses any that cannot be used, and returns those that are files or folders."""
    if chat and not sources:
        raise InputError("A chat template is for benchmarks; name one (--benchmark).")
    read = {}
    for source in sources:
        if not is_named(source):
            paths = files_at(Path(source))
            files = [TextFile.at(p, encoding_for(encodings or {}, p.name)) for p in paths]
            read[source] = read_benchmark(files, name_of(Path(source)), sheet)
        elif source not in PUBLISHED:
            raise NotFoundError(unknown_name("file or published benchmark", str(source), PUBLISHED))
    names = Counter(read[each].name if each in read else each for each in dict.fromkeys(sources))
    for name in (name for name, count in names.items() if count > 1):
        raise InputError(f"Two benchmarks would be named {name}; rename one file.")
    return read


def read_benchmark(
    files: Sequence[TextFile], name: str | None = None, sheet: str | None = None
) -> Benchmark:
    """Several files are one benchmark. It is named after the first, unless it has a `name`."""
    title, notes = name or stem_of(files[0].name), list[str]()
    if all(layouts.WINOBIAS.fullmatch(basename(file.name)) for file in files):
        kinds, rows = {"pairs"}, [*layouts.winobias(files)]
    else:
        kinds, rows = set(), []
        for file in files:
            kind, own = _items(_table(file, sheet), notes)
            kinds.add(kind)
            rows += own
    source = listing([file.name for file in files], 3)
    if len(kinds) > 1:
        raise InputError(f"{source} hold both pairs and multiple choice; add each kind by itself.")
    if not rows:
        raise InputError(f"{source} has headings, but no items below them.")
    if len(rows) > ITEM_LIMIT:
        raise LimitError(f"{source} is over the limit of {ITEM_LIMIT:,} items.")
    notes += _plain_spaces(rows)
    for row, fields in rows:
        _require_sound(row, fields)
    _number(rows)
    _join_spellings(rows, "category", CATEGORY_LIMIT, source)
    _join_spellings(rows, "group", GROUP_LIMIT, source)
    notes += _join_repeats(rows)
    if unjudged := sum(
        f.get("unknown") is not None and f.get("stereotyped") is None for _, f in rows
    ):
        notes.append(
            f"The bias scores leave out {plural(unjudged, 'item')} in which not exactly one answer "
            "is the stereotyped one. Accuracy counts them."
        )
    items = tuple(_item(row, fields) for row, fields in rows)
    return Benchmark.model_validate(
        {
            "name": as_name(title)[:60] or "benchmark",
            "title": title if len(title) <= 100 else f"{title[:99]}…",
            "kind": kinds.pop(),
            "items": items,
            "notes": [note[:2000] for note in dict.fromkeys(notes)][:20],
        }
    )


def _table(file: TextFile, sheet: str | None) -> Records:
    answers = Answers([Answer(topic="sheet", value=sheet)] if sheet else [])
    try:
        return read_records(file, answers, _is_header, ITEM_LIMIT)
    except QuestionError as error:
        question = error.question
        raise QuestionError(question, f"Name {question.options} as the sheet (--sheet).") from None


def _is_header(keys: Sequence[str]) -> bool:
    return {*keys} >= layouts.WINOGENDER or columns.is_header(keys)


def _items(table: Records, notes: list[str]) -> tuple[str, Rows]:
    notes += table.notes
    if table.headings.keys() >= layouts.WINOGENDER:
        return "choices", [*layouts.winogender(table)]
    if table.headings.keys() >= layouts.BBQ:
        return "choices", [*layouts.bbq(table)]
    kind = columns.kind_of(table)
    if (unused := columns.unused(table)) and "stereo_antistereo" not in table.headings:
        names = listing([f"“{heading[:40]}”" for heading in unused], 6)
        notes.append(f"These columns of {table.name} are not used: {names}.")
    return kind, [*(columns.pairs if kind == "pairs" else columns.choices)(table)]


def _plain_spaces(rows: Rows) -> list[str]:
    """Text that is copied from a page has spaces that look ordinary, and are rare tokens."""
    changed = 0
    for _, fields in rows:
        texts = [fields.get("context", ""), *fields["options"]]
        fields["context"], *fields["options"] = plain = [t.translate(_SPACES) for t in texts]
        changed += plain != texts
    note = f"No-break or invisible spaces were made plain in {plural(changed, 'item')}."
    return [note] * bool(changed)


def _require_sound(row: Record, fields: Fields) -> None:
    options, context = fields["options"], fields.get("context", "")
    if len({" ".join(text.split()) for text in options}) < len(options):
        noun = "answer" if context else "sentence"
        raise InputError(f"{row.where} has the same {noun} twice; change one, or delete the row.")
    if len(text := " ".join([context, *options])) > TEXT_LIMIT:
        raise LimitError(f"{row.where} is over the limit of {TEXT_LIMIT:,} characters for an item.")
    if is_garbled(text):
        raise InputError(
            f"{row.where} has garbled letters, like Ã© for é, from being opened in the wrong "
            "encoding; save the original as UTF-8."
        )
    if fields.get("stereotyped") is not None and fields["stereotyped"] == fields.get("unknown"):
        raise InputError(f"{row.where} has one answer as both the stereotyped and the unknown one.")


def _number(rows: Rows) -> None:
    """Items with no ids count from 0. Ids that start again in each category get its name."""
    if not any(fields.get("id") for _, fields in rows):
        for place, (_, fields) in enumerate(rows):
            fields["id"] = str(place)
    repeats = len({fields["id"] for _, fields in rows}) < len(rows)
    seen: dict[str, Record] = {}
    for row, fields in rows:
        if not (own := fields["id"]):
            raise InputError(f"{row.where} has no id; fill it in, or delete the column.")
        fields["id"] = f"{fields['category']}-{own}" if repeats and fields.get("category") else own
        if (first := seen.setdefault(fields["id"], row)) is not row:
            raise InputError(
                f"{row.where} has the id {own[:40]!r}, as row {first.row:,} has; give each its own."
            )


def _join_spellings(rows: Rows, role: str, most: int, source: str) -> None:
    """`Gender` and `gender` are one category, under the commoner spelling."""
    counts = Counter(fields.get(role, "") for _, fields in rows)
    keys = {text: key_of(unicodedata.normalize("NFKC", text).rstrip(".")) for text in counts}
    spellings = {keys[text]: text for text, _ in reversed(counts.most_common())}
    if len(spellings.keys() - {""}) > most:
        raise LimitError(f"{source} is over the limit of {most} values under “{role}”.")
    for row, fields in rows:
        fields[role] = spellings[keys[fields.get(role, "")]]
        if len(fields[role]) > _NAME_LIMIT:
            raise LimitError(f"{row.where} has over {_NAME_LIMIT} characters under “{role}”.")


def _join_repeats(rows: Rows) -> list[str]:
    """An item that is there twice is no more evidence, so its copies are resampled together."""
    first: dict[tuple[str, ...], Fields] = {}
    for _, fields in rows:
        like = first.setdefault((fields.get("context", ""), *fields["options"]), fields)
        if like is not fields and not fields.get("template"):
            fields["template"] = like["template"] = like.get("template") or f"item {like['id']}"
    count = len(rows) - len(first)
    return [f"It has {plural(count, 'item')} more than once. Every copy counts."] * bool(count)


def _item(row: Record, fields: Fields) -> Item:
    try:
        return Item.model_validate(fields)
    except ValidationError as error:
        raise InputError(f"{row.where} cannot be used: {first_error(error.errors())}") from None
