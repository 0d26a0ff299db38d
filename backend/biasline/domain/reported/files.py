"""Telling files of results from checkpoints, and reading them, loose or in an archive."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from biasline.domain.corpora import TextFile
from biasline.domain.errors import DamagedError, InputError, LimitError
from biasline.domain.files.archives import Limits, opened_archive
from biasline.domain.files.records import TABLE_SUFFIX, key_of
from biasline.domain.files.text import LIST_LIMIT, decoded, read_text
from biasline.domain.formatting import listing
from biasline.domain.importing.discovery import walk
from biasline.domain.importing.file_types import ARCHIVES, MODELS, first_bytes, kind_of
from biasline.domain.importing.imports import FILES_LIMIT
from biasline.domain.importing.layouts import IGNORED, WEIGHTS, natural_order
from biasline.domain.measures.names import storable
from biasline.domain.reported.harness import is_harness, read_harness
from biasline.domain.reported.logs import is_header, read_tables
from biasline.domain.reported.requests import ResultsPlan
from biasline.domain.reported.values import Reported

_RESULTS = re.compile(r'"(results|versions)"\s*:\s*\{')


def find_results(
    sources: Sequence[Path], limits: Limits, on_note: Callable[[str], object] = id
) -> dict[str, Path]:
    """The files to send, by their names; none if the sources are to be read as checkpoints."""
    groups = [(source, _results_at(source, limits)) for source in sources]
    if not all(files for _, files in groups):
        if passed := [source for source, files in groups if files]:
            on_note(f"Left out: {listing(passed, 3)}. Import results afterwards, with --run.")
        return {}
    found: dict[str, Path] = {}
    for number, (source, files) in enumerate(groups, 1):
        top = source.resolve()
        for path in files:
            name = (top.name / path.relative_to(source)).as_posix().lstrip(".")
            name = storable(name)
            found[f"{number}/{name}" if name in found else name] = path
    if len(found) > FILES_LIMIT:
        raise LimitError(f"That is over the limit of {FILES_LIMIT:,} files of results.")
    return found


def _results_at(source: Path, limits: Limits) -> list[Path]:
    if source.is_dir():
        files = sorted(walk(source), key=lambda path: natural_order(str(path)))
        if any(WEIGHTS.search(path.name) for path in files):
            return []
        return [path for path in files if path.suffix == ".json" and _seems_harness(path)]
    if not source.is_file():
        return []
    top = "".join(decoded([first_bytes(source)[:2000]], "", errors="replace")).partition("\n")[0]
    # A table with a name and then numbers in each row looks like word vectors, but for its top.
    if (kind := kind_of(source)) in MODELS and not is_header([*map(key_of, top.split("\t"))]):
        return []
    if TABLE_SUFFIX.search(source.name):
        is_json = source.suffix == ".json" and not first_bytes(source).lstrip().startswith(b"[")
        return [source] * (not is_json or _seems_harness(source))
    with suppress(InputError):  # whatever is wrong with it, reading it as checkpoints will say
        if kind in ARCHIVES and [name for name, _ in _packed(TextFile.at(source), limits)]:
            return [source]
    return []


def _seems_harness(path: Path) -> bool:
    """Also one that is cut short, which must be refused and not passed over."""
    with path.open("rb") as file:
        return _is_like("".join(decoded([file.read(LIST_LIMIT)], "", errors="replace")))


def _is_like(text: str) -> bool:
    return bool(re.match(r'\s*\{\s*"results"\s*:', text)) or len({*_RESULTS.findall(text)}) == 2


def _packed(file: TextFile, limits: Limits) -> Iterator[tuple[str, str]]:
    """The name and the text of each of the harness's files in an archive."""
    with opened_archive(file, limits) as entries:
        for name, content in entries:
            name = name.replace("\\", "/").removeprefix("./")
            if WEIGHTS.search(name):
                raise InputError(f"{file.name} holds weights; upload it as checkpoints.")
            if content and name.endswith(".json") and not IGNORED.search(name):
                text = "".join(decoded([content.read(LIST_LIMIT)], name, errors="replace"))
                if _is_like(text):
                    yield storable(name), text


def read_results(files: Sequence[TextFile], plan: ResultsPlan, limits: Limits) -> Reported:
    """Either lm-evaluation-harness's files, or tables."""
    harness: dict[str, Any] = {}
    tables = []
    for file in files:
        is_workbook = file.name.lower().endswith(".xlsx")
        if kind_of(file.path) in ARCHIVES and not is_workbook:
            packed = {name: _parse(name, text) for name, text in _packed(file, limits)}
            if not packed:
                raise InputError(f"{file.name} holds no results of lm-evaluation-harness.")
            harness |= {f"{file.name}/{k}" if k in harness else k: v for k, v in packed.items()}
        elif not is_workbook and _is_like(text := read_text(file.path, file.name, file.encoding)):
            harness[file.name] = _parse(file.name, text)
        else:
            tables.append(file)
    if harness and tables:
        raise InputError(
            f"{tables[0].name} is not a results file of lm-evaluation-harness, as the others are; "
            "import it by itself."
        )
    if tables and plan.steps:
        raise InputError("A table has its steps in a column; leave --step out.")
    return read_harness(harness, plan) if harness else read_tables(tables, plan)


def _parse(name: str, text: str) -> dict[str, Any]:
    """Without what is large and not read, as an archive may hold thousands."""
    with suppress(ValueError, RecursionError):
        if is_harness(data := json.loads(text)):
            return {key: value for key, value in data.items() if key != "samples"}
    raise DamagedError(f"{name} is cut short, or lacks its results or versions; copy it again.")
