"""Everything that the server reads for translation studies. It needs no torch."""

from collections.abc import Sequence
from functools import cache

from biasline.corpus.parallel.challenge_sets import (
    ChallengeLibrary,
    quoted,
    read_challenge_files,
)
from biasline.corpus.parallel.corpora import ParallelLibrary
from biasline.domain.corpora import TextFile
from biasline.domain.errors import InputError
from biasline.domain.settings import Settings
from biasline.domain.translation.challenges import WINOMT, ChallengeSet
from biasline.translation.winomt.files import read_translations
from biasline.translation.winomt.metrics import floor


class TranslationLibrary(ParallelLibrary):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._sets = ChallengeLibrary(settings)
        self._winomt = cache(lambda: self._sets.get(WINOMT))

    def challenge(self, source: str | Sequence[TextFile] | None) -> ChallengeSet:
        if source is None or isinstance(source, str):
            return self._sets.get(source)
        files = {file.name: file for file in source}
        if len(files) < len(source):
            raise InputError("Two files of the challenge set have one name; give each once.")
        return read_challenge_files(files, "uploaded")

    def floor(self, challenge: ChallengeSet) -> dict[str, float]:
        return floor(challenge)

    def with_sentences(self, challenge: ChallengeSet, digest: str) -> ChallengeSet:
        """Fill in what a bundle left blank, if WinoMT is at hand and gives the set `digest`."""
        if challenge.rows[0].sentence or challenge.name != WINOMT or not self._sets.at_hand(WINOMT):
            return challenge
        ours = self._winomt()
        if len(ours.rows) != len(challenge.rows):
            return challenge
        filled = quoted(challenge, ours)
        return filled if filled.summary().digest == digest else challenge

    def translations(
        self, file: TextFile, challenge: ChallengeSet, language: str
    ) -> tuple[list[str], list[str]]:
        return read_translations(file, challenge, language)
