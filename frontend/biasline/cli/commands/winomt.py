"""`biasline winomt`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from biasline.cli.options import EncodingNames, Json, as_path
from biasline.cli.output import bars, err, out, print_json, print_table
from biasline.domain.files.encodings import Encodings, encoding_for, parse_encodings
from biasline.domain.translation.languages import LANGUAGES

if TYPE_CHECKING:
    from biasline.domain.corpora import TextFile
    from biasline.domain.translation.challenges import ChallengeSet
    from biasline.translation.winomt.metrics import Scores

app = typer.Typer()

_TITLES = ("accuracy", "F1 male", "F1 female", "ΔG", "ΔS", "coverage")


@app.command()
def winomt(
    file: Annotated[
        Path, Argument(help="One translation a line, or `source ||| translation` lines.")
    ],
    lang: Annotated[
        str | None,
        Option(metavar="es|fr|de", help="Their language; else from a name like x.en-de.txt."),
    ] = None,
    challenge: Annotated[
        str | None,
        Option("--set", metavar="DIR|NAME", help="A folder with en.txt, winomt or generated."),
    ] = None,
    encoding: EncodingNames = None,
    json: Json = False,
) -> None:
    """Score any system's translations of WinoMT for gender, with no server."""
    from biasline.corpus.parallel.language_names import target_language
    from biasline.domain.corpora import TextFile
    from biasline.translation.scoring import gender_signature
    from biasline.translation.winomt import VERSION
    from biasline.translation.winomt.files import read_translations
    from biasline.translation.winomt.gender import read_genders
    from biasline.translation.winomt.metrics import floor, score

    encodings = parse_encodings(encoding or ())
    given = TextFile.at(file, encoding_for(encodings, file.name))
    language, doubts = target_language(file.name, lang)
    chosen = _choose_set(given, language, challenge, encodings)
    translations, warnings = read_translations(given, chosen, language)
    scores = score(chosen, read_genders(chosen, translations, language))
    warnings = [*doubts, *warnings, *scores.warnings]
    summary = chosen.summary()
    signature = gender_signature(chosen, language, beam=None)
    if json:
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
    file: "TextFile", language: str, argument: str | None, encodings: Encodings
) -> "ChallengeSet":
    # A name stays a name beside a folder of that name; ./winomt is the folder.
    from biasline.corpus.parallel.challenge_sets import ChallengeLibrary, read_challenge_set
    from biasline.domain.settings import load_settings
    from biasline.domain.translation.challenges import GENERATED, WINOMT
    from biasline.translation.winomt.files import belongs_to

    if argument not in (WINOMT, GENERATED) and (folder := as_path(argument)):
        return read_challenge_set(folder, encodings)
    library = ChallengeLibrary(load_settings())
    if argument is None and belongs_to(file, generated := library.get(GENERATED), language):
        return generated
    with bars() as progress:
        return library.get(WINOMT if argument is None else argument, progress.download)


def _print_scores(scores: "Scores", challenge: "ChallengeSet", language: str) -> None:
    from biasline.domain.formatting import number, plural, with_interval
    from biasline.translation.winomt.metrics import METRICS, floor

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
