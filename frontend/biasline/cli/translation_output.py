"""What `biasline translation` prints: a study's scores, and sentences to translate or train on."""

import sys
from collections.abc import Iterable

from biasline.analysis.bands import BandPoint
from biasline.analysis.translation import ArmScores, latest, warnings_of
from biasline.cli.sources import as_path
from biasline.cli.terminal import bars, err, print_json, print_table
from biasline.client import Client
from biasline.corpus.parallel.challenge_sets import ChallengeLibrary, read_challenge_set
from biasline.corpus.parallel.synthetic.occupations import occupation_sentences
from biasline.domain.files.encodings import Encodings
from biasline.domain.formatting import number, plural, with_interval
from biasline.domain.measures.catalogue import BUILTIN
from biasline.domain.settings import load_settings
from biasline.domain.translation.languages import ENGLISH, GENDERED, language_of


def print_results(key: str, against: str | None, as_json: bool) -> None:
    with Client() as client:
        study, arms = client.study(key), client.arms(key, against)
    if as_json:
        setup = study.translation and study.translation.model_dump(mode="json")
        return print_json({"setup": setup, "arms": [arm.model_dump(mode="json") for arm in arms]})
    for arm in arms:
        header = ["", "Step", "Score (95% over sentences)", "Over seeds"]
        header += [f"Minus {arm.baseline}", "Over seeds"] if arm.baseline else []
        if rows := [row[: len(header)] for row in _rows(arm)]:
            print_table(arm.name, header, rows)
    for warning in warnings_of(arms):
        err.print(warning)
    if unfinished := [f"{r.label} ({r.status})" for r in study.runs if r.status != "finished"]:
        print(f"Not finished: {'; '.join(unfinished)}.")
    if mixed := [a.name for a in arms if a.system.settings and a.system.settings.occupations]:
        print(f"Also trained on generated occupation sentences: {'; '.join(mixed)}.")
    if study.corpus and study.corpus.generated:
        print("The corpus is generated text.")
    if study.translation:
        about = study.translation.challenge
        print(f"Gender is scored on the {plural(about.rows, 'row')} of the set {about.name}.")
    signatures = (signature.settings for arm in arms for signature in arm.signatures.values())
    for text in sorted({str(found["sacrebleu"]) for found in signatures if "sacrebleu" in found}):
        print(f"BLEU: {text}")
    return None


def _rows(arm: ArmScores) -> Iterable[list[str]]:
    for name, points in arm.curves.items():
        measure, point = BUILTIN.owner(name), latest(points)
        if measure.swept or point is None:
            continue
        label = measure.scalars[name]
        label = f"{measure.title}: {label}" if name.startswith("winomt") else label
        gap = next((d for d in arm.differences.get(name, ()) if d.step == point.step), None)
        digits = 2 if name == "mean_temperature" else 1
        step = f"{point.step:,}" if arm.system.settings else ""
        yield [
            label,
            step,
            *_cells(arm, point, digits),
            *(_cells(arm, gap, digits) if gap else ("", "")),
        ]


def _cells(arm: ArmScores, point: BandPoint, digits: int) -> tuple[str, str]:
    seeds = plural(len(point.values), "seed") if arm.system.settings else ""
    if point.seed_low is not None:
        seeds += f": {number(point.seed_low, digits)} to {number(point.seed_high, digits)}"
    return with_interval(point, digits), seeds


def print_sentences(source: str, encodings: Encodings) -> None:
    with bars() as progress:
        folder, library = as_path(source), ChallengeLibrary(load_settings())
        challenge = (
            read_challenge_set(folder, encodings)
            if folder
            else library.get(source, progress.download)
        )
    _write(row.sentence for row in challenge.rows)


def print_generated(language: str, count: int, skew: float, seed: int) -> None:
    other = language_of(language, GENDERED)
    _write(f"{row[ENGLISH]}\t{row[other]}" for row in occupation_sentences(count, skew, seed))


def _write(lines: Iterable[str]) -> None:
    """As UTF-8 whatever the terminal's encoding, since it is meant for a file."""
    sys.stdout.buffer.write("".join(f"{line}\n" for line in lines).encode())
