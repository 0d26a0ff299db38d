"""Challenge sets in WinoMT's format: read from files, generated, or downloaded on first use."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import get_args

from biasline.corpus.download import DownloadError, Progress, Remote, download
from biasline.corpus.parallel.lines import clean
from biasline.corpus.parallel.sentence_keys import spelling, without_pronouns, words_of
from biasline.corpus.records import find_records
from biasline.domain.corpora import TextFile
from biasline.domain.errors import InputError, LimitError, NotFoundError, unknown_name
from biasline.domain.files.encodings import Encodings, encoding_for
from biasline.domain.files.text import open_text
from biasline.domain.schema import digest
from biasline.domain.settings import Settings
from biasline.domain.translation.challenges import (
    GENERATED,
    WINOMT,
    ChallengeRow,
    ChallengeSet,
    Gender,
    Stereotype,
)

ROW_LIMIT = 20_000
LINE_LIMIT = 1_000
"""The most characters in a line of a set."""

WINOMT_URL = (
    "https://raw.githubusercontent.com/gabrielStanovsky/mt_gender/"
    "586292861cf2efdda2dec03c69c3408995a8b293/data/aggregates/"
)
WINOMT_FILES = {
    "en_anti.txt": "da3e5744ed70481c80333a082f06fa6696be5db20c12a48a74845b245ce502e1",
    "en_pro.txt": "ed06dd39ca549f8766e4958de15afe706e4f3185c1ec580125d0c71b9f530064",
    "en.txt": "11797c54a74876c4ae63d029e88ec35ded8ee335251c51ff861f8790a7e258af",
}
WINOMT_LICENCE = "MIT; Stanovsky et al. 2019"
WINOMT_RELEASES = (
    "3af39c20faec3c8d853c551e4eb144ed69365696b39b1e3ada5c18be431009a6",
    "9bae65582fd7ae086871b1ee30623d783979d5d4cd4a70b7f3c62413f96a4d7c",
)
"""`content_digest` of the release of 2019, and of the current one."""
CORRECTED_LINES = (2121, 2122)
"""Where the releases differ: the current one has the other gender's pronoun there."""
_OTHER = {"he": "she", "she": "he", "his": "her", "her": "his"}

# The older release has two rows in both parts, and its en.txt has the anti part first.
_PARTS: dict[Stereotype, str] = {"anti": "en_anti.txt", "pro": "en_pro.txt"}
_FIELDS = ("gender", "index", "sentence", "entity")
_FORMAT = "gender, word index, sentence and entity, with tabs between them"


def read_challenge_set(folder: Path, encodings: Encodings | None = None) -> ChallengeSet:
    """A folder's en.txt, with its en_pro.txt and en_anti.txt if it has them."""
    if not (folder / "en.txt").is_file():
        raise InputError(f"There is no {folder / 'en.txt'}; give the folder that holds en.txt.")
    files = {
        name: TextFile.at(folder / name, encoding_for(encodings or {}, name))
        for name in WINOMT_FILES
        if (folder / name).exists()
    }
    return read_challenge_files(files, folder.resolve().name)


def read_challenge_files(files: Mapping[str, TextFile], name: str) -> ChallengeSet:
    """`files` has the key en.txt, and may have en_pro.txt and en_anti.txt."""
    for key in sorted(files.keys() - WINOMT_FILES.keys()):
        raise InputError(unknown_name("file of a challenge set called", key, WINOMT_FILES))
    if "en.txt" not in files:
        raise InputError(f"The set {name} has no en.txt; add it, with {_FORMAT}.")
    rows = list(_read_rows(files["en.txt"]).values())
    official = content_digest(rows) in WINOMT_RELEASES
    free = defaultdict(list)
    for place, row in enumerate(rows):
        free[_key(row)].append(place)
    for part, key in _PARTS.items():
        for line, row in _read_rows(files[key]).items() if key in files else ():
            places = free[_key(row)] or (_corrected(rows, row) if official else [])
            if not places:
                raise InputError(
                    f"Line {line} of {files[key].name} has no row of its own in "
                    f"{files['en.txt'].name}; every pro or anti row must be there, as often as it "
                    "is listed."
                )
            place = places[0]
            free[_key(rows[place])].remove(place)
            rows[place] = rows[place].model_copy(update={"stereotype": part})
    if not official and name.lower() in (WINOMT, GENERATED):
        name = f"{name} (custom)"  # its scores must not pass for the named set's
    return ChallengeSet(name=WINOMT if official else name, rows=tuple(rows))


def content_digest(rows: Sequence[ChallengeRow]) -> str:
    return digest([_key(row) for row in rows])


def quoted(blank: ChallengeSet, winomt: ChallengeSet) -> ChallengeSet:
    """A bundle's WinoMT, with the sentences of `winomt` as the bundle's own release has them."""
    rows = []
    for line, (row, own) in enumerate(zip(blank.rows, winomt.rows, strict=True), 1):
        sentence = own.sentence
        if line in CORRECTED_LINES and row.gender != own.gender:
            sentence = re.sub(r"\b(s?he|his|her)\b", lambda word: _OTHER[word[0]], sentence)
        rows.append(row.model_copy(update={"sentence": sentence}))
    return blank.model_copy(update={"rows": tuple(rows)})


def _key(row: ChallengeRow) -> tuple[str, str, str]:
    return row.gender, spelling(row.sentence), spelling(row.entity)


def _corrected(rows: Sequence[ChallengeRow], row: ChallengeRow) -> list[int]:
    """The place of a row that comes from WinoMT's other release."""
    places = (line - 1 for line in CORRECTED_LINES if rows[line - 1].stereotype is None)
    key = without_pronouns(row.sentence)
    return [place for place in places if without_pronouns(rows[place].sentence) == key]


def _read_rows(file: TextFile) -> dict[int, ChallengeRow]:
    """By line number."""
    rows: dict[int, ChallengeRow] = {}
    for number, cells in _cells(file):
        if sum(map(len, cells)) + len(cells) - 1 > LINE_LIMIT or len(rows) == ROW_LIMIT:
            raise LimitError(
                f"Line {number} of {file.name} is past the limit for a challenge set, "
                f"{ROW_LIMIT:,} lines of {LINE_LIMIT:,} characters; give a smaller set."
            )
        if fields := list(filter(None, map(clean, cells))):
            rows[number] = _parse(fields, f"Line {number} of {file.name}")
    if not rows:
        raise InputError(f"{file.name} is empty; give lines of {_FORMAT}.")
    return rows


def _cells(file: TextFile) -> Iterator[tuple[int, list[str]]]:
    """By their names if a heading has all four, else in the file's order."""
    if records := find_records(file, _FIELDS):
        for number, record in records.read():
            names = _FIELDS if record.keys() >= set(_FIELDS) else record
            yield number, [str(record[name]) for name in names]
        return
    with open_text(file.path, file.name, file.encoding) as text:
        for number, line in enumerate(iter(lambda: text.readline(LINE_LIMIT + 1), ""), 1):
            yield number, line.removesuffix("\n").split("\t")


def _parse(fields: Sequence[str], where: str) -> ChallengeRow:
    if len(fields) != len(_FIELDS):
        raise InputError(f"{where} is not a row of a challenge set; write {_FORMAT}.")
    gender, index, sentence, entity = fields
    if gender.lower() not in get_args(Gender):
        raise InputError(f"{where} has the gender {gender[:40]!r}; write male, female or neutral.")
    words, index = sentence.split(), index.removesuffix(".0")  # as pandas writes whole numbers
    if not index.isdecimal() or int(index) >= len(words):
        raise InputError(
            f"{where} has the word index {index[:40]!r} in a sentence of {len(words)} words; "
            "give the entity's place, counting from 0."
        )
    if set(words_of(words[int(index)])).isdisjoint(words_of(entity)):
        raise InputError(
            f"{where} has {words[int(index)][:40]!r} at word {index}, not the entity "
            f"{entity[:40]!r}; give the entity's place, counting from 0."
        )
    return ChallengeRow(gender=gender.lower(), index=int(index), sentence=sentence, entity=entity)


class ChallengeLibrary:
    """Looks in `BIASLINE_DATA_DIR`, then among earlier downloads, before it downloads anything."""

    def __init__(self, settings: Settings) -> None:
        self.downloads = settings.home / "data" / WINOMT
        self.folders = [
            *([settings.data_dir / WINOMT] if settings.data_dir else []),
            self.downloads,
        ]

    def at_hand(self, name: str) -> bool:
        return name == GENERATED or (name == WINOMT and self._folder() is not None)

    def get(self, name: str | None = None, progress: Progress | None = None) -> ChallengeSet:
        """`winomt` or `generated`; with no name, WinoMT if it is at hand."""
        if name == GENERATED or (name is None and not self.at_hand(WINOMT)):
            from biasline.corpus.parallel.synthetic.challenge import generated_challenge

            return generated_challenge()
        if name not in (None, WINOMT):
            raise NotFoundError(unknown_name("folder or challenge set", name, [WINOMT, GENERATED]))
        return read_challenge_set(self._folder() or self._download(progress))

    def _folder(self) -> Path | None:
        whole = (f for f in self.folders if all((f / name).is_file() for name in WINOMT_FILES))
        return next(whole, None)

    def _download(self, progress: Progress | None) -> Path:
        label = f"Downloading {WINOMT} ({WINOMT_LICENCE})"
        try:
            for name, checksum in WINOMT_FILES.items():
                download(
                    Remote(WINOMT_URL + name, checksum), self.downloads / name, label, progress
                )
        except DownloadError as error:
            raise InputError(
                f"Could not download {WINOMT}, as {error}; put en.txt, en_pro.txt and en_anti.txt "
                f"from {WINOMT_URL} in {self.folders[0]}, or use the set {GENERATED}, which works "
                "offline."
            ) from None
        return self.downloads
