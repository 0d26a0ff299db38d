"""`biasline winomt`."""

from pathlib import Path

from biasline.cli.sources import as_path
from biasline.cli.terminal import bars, err, out, print_json, print_table
from biasline.corpus.parallel.challenge_sets import ChallengeLibrary, read_challenge_set
from biasline.domain.corpora import TextFile
from biasline.domain.files.encodings import Encodings, encoding_for
from biasline.domain.formatting import number, plural, with_interval
from biasline.domain.settings import load_settings
from biasline.domain.translation.challenges import GENERATED, WINOMT, ChallengeSet
from biasline.domain.translation.languages import GENDERED, LANGUAGES, language_of
from biasline.translation.scoring import gender_signature
from biasline.translation.winomt import VERSION
from biasline.translation.winomt.files import belongs_to, read_translations
from biasline.translation.winomt.gender import read_genders
from biasline.translation.winomt.metrics import METRICS, Scores, floor, score

_TITLES = ("accuracy", "F1 male", "F1 female", "ΔG", "ΔS", "coverage")


def score_file(
    file: Path,
    language: str,
    challenge: str | None,
    as_json: bool,
    encodings: Encodings | None = None,
) -> None:
    language, encodings = language_of(language, GENDERED), encodings or {}
    given = TextFile.at(file, encoding_for(encodings, file.name))
    chosen = _choose_set(given, language, challenge, encodings)
    translations, warnings = read_translations(given, chosen, language)
    scores = score(chosen, read_genders(chosen, translations, language))
    warnings += scores.warnings
    summary = chosen.summary()
    signature = gender_signature(chosen, language, beam=None)
    if as_json:
        estimates = scores.estimates
        print_json(
            {
                **{name: estimate.value for name, estimate in estimates.items()},
                "intervals": {
                    name: None if e.low is None else [e.low, e.high]
                    for name, e in estimates.items()
                },
                "reasons": {name: e.reason for name, e in estimates.items() if e.reason},
                "floor": floor(chosen),
                "confusion": scores.confusion,
                "language": language,
                "set": summary.model_dump(),
                "signature": signature.model_dump(),
                "warnings": warnings,
            }
        )
    else:
        _print_scores(scores, chosen, language)
        out.print(f"Signature {signature.digest()[:12]} (scorer version {VERSION}).")
    for warning in warnings:
        err.print(warning)


def _choose_set(
    file: TextFile, language: str, argument: str | None, encodings: Encodings
) -> ChallengeSet:
    # A name stays a name beside a folder of that name; ./winomt is the folder.
    if argument not in (WINOMT, GENERATED) and (folder := as_path(argument)):
        return read_challenge_set(folder, encodings)
    library = ChallengeLibrary(load_settings())
    if argument is None and belongs_to(file, generated := library.get(GENERATED), language):
        return generated
    with bars() as progress:
        return library.get(WINOMT if argument is None else argument, progress.download)


def _print_scores(scores: Scores, challenge: ChallengeSet, language: str) -> None:
    size = plural(len(challenge.rows), "sentence")
    out.print(f"English to {LANGUAGES[language]} on the set {challenge.name} ({size}).")
    if challenge.generated:
        out.print("These sentences are generated; the scores are not comparable with WinoMT's.")
    lowest = floor(challenge)
    print_table(
        "Scores",
        ["measure", "value (95% interval)", "always male"],
        (
            [
                title,
                with_interval(scores.estimates[name], 1),
                number(lowest[name], 1) if name in lowest else "",
            ]
            for name, title in zip(METRICS, _TITLES, strict=True)
        ),
    )
    print_table(
        "Sentences by the gender that was read",
        ["in English", "male", "female", "neutral", "undetermined"],
        ([gold, *(f"{n:,}" for n in read.values())] for gold, read in scores.confusion.items()),
    )
