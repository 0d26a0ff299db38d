"""`biasline translation`: training and scoring translators, and sentences to translate."""

import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from biasline.cli import options
from biasline.cli.output import bars, err, print_ids, print_json, print_table
from biasline.domain.errors import InputError
from biasline.domain.files.encodings import Encodings, parse_encodings
from biasline.domain.translation.languages import ENGLISH, GENDERED, language_of, parse_columns

if TYPE_CHECKING:
    from biasline.analysis.bands import BandPoint
    from biasline.analysis.translation import ArmScores
    from biasline.client import Client
    from biasline.domain.studies.study import Study

app = typer.Typer(help="Train and score translation models.")

Wait = Annotated[bool, Option("--wait", help="Return once every run is finished and scored.")]
Corpus = Annotated[
    list[str] | None,
    Option(metavar="FILE|NAME", help="Parallel text: files, a folder or a name; repeatable."),
]
Test = Annotated[
    list[str] | None,
    Option(metavar="FILE|NAME", help="Text for BLEU; else 2% of the corpus is held out."),
]
Challenge = Annotated[
    str | None,
    Option(metavar="DIR|NAME", help="A folder, winomt or generated; by default winomt if at hand."),
]
Columns = Annotated[
    str | None,
    Option(metavar="en,es,-", help="Each column's language, if a table does not show it; - skips."),
]
Changes = Annotated[
    list[str] | None, Option("--set", metavar="NAME=VALUE", help="Change a setting; repeatable.")
]
StudyId = Annotated[str | None, Option(metavar="ID", help="Add to this translation study.")]
Sources = dict[str, str | list[Path] | Path | None]


@app.command()
def train(
    corpus: Corpus = None,
    directions: Annotated[
        str | None, Option(metavar="en-es,es-en|all", help="By default the preset's.")
    ] = None,
    preset: Annotated[str, Option(metavar="tiny|small|thesis", help="Size and length.")] = "small",
    variant: Annotated[
        list[str] | None,
        Option(
            metavar="NAME=VALUE,...",
            help="A τ model beside the baseline, like placement=encoder+cross,lambda=2,pooling=max,"
            "pool_size=8,input=weights; repeatable. By default the thesis's best; none for none.",
        ),
    ] = None,
    seeds: options.SeedCount = None,
    seed: options.Seeds = None,
    steps: Annotated[int | None, Option(help="Batches a run, over all directions.")] = None,
    change: Changes = None,
    test: Test = None,
    challenge: Challenge = None,
    columns: Columns = None,
    encoding: options.EncodingNames = None,
    study: StudyId = None,
    label: Annotated[str | None, Option(help="Tells these arms from a study's others.")] = None,
    name: options.StudyName = None,
    wait: Wait = False,
    json: options.Json = False,
) -> None:
    """Train a baseline and its τ variants over the same seeds, and print the ids as JSON."""
    from biasline.domain.presets import parse_changes
    from biasline.domain.translation.requests import TrainingRequest, parse_variants

    flags = {"directions": directions, "steps": steps}
    changes = [*(change or []), *(f"{k}={v}" for k, v in flags.items() if v is not None)]
    fields: dict[str, Any] = {"preset": preset, "study": study, "label": label, "name": name}
    fields |= {"settings": parse_changes(changes), "seeds": options.choose_seeds(seeds, seed)}
    fields |= {"variants": parse_variants(variant or [""]), "columns": columns}
    fields["encodings"] = parse_encodings(encoding or [])
    sources = _sources(corpus, test, challenge, fields["encodings"])
    parse_columns(columns)
    TrainingRequest.parse(fields | _stand_ins(sources)).arms()
    _submit(
        sources, wait, lambda c, sent: c.train_translators(TrainingRequest.parse(fields | sent))
    )


@app.command()
def add(
    source: Annotated[str, Argument(help="hf:OWNER/NAME, or a file of translations.")],
    lang: Annotated[
        str | None, Option(metavar="es|fr|de", help="A file's language; else from its name.")
    ] = None,
    study: StudyId = None,
    label: Annotated[str | None, Option(help="The system's name; one for all its files.")] = None,
    sweep: Annotated[bool, Option(help="Sweep a fixed τ over a model's encoder.")] = True,
    corpus: Corpus = None,
    test: Test = None,
    challenge: Challenge = None,
    columns: Columns = None,
    encoding: options.EncodingNames = None,
    change: Changes = None,
    name: options.StudyName = None,
    wait: Wait = False,
    json: options.Json = False,
) -> None:
    """Score a pretrained translator or a system's output in a study, and print the ids as JSON."""
    from biasline.corpus.parallel.language_names import target_language
    from biasline.domain.presets import parse_changes
    from biasline.domain.translation.requests import SystemRequest

    fields: dict[str, Any] = {"study": study, "label": label, "name": name, "columns": columns}
    fields |= {"settings": parse_changes(change or []), "language": lang, "sweep": sweep}
    fields["encodings"] = parse_encodings(encoding or [])
    sources = _sources(corpus, test, challenge, fields["encodings"])
    parse_columns(columns)
    if source.startswith(("hf:", "https://")):
        fields["model"] = source
    elif Path(source).is_file():
        sources["upload"] = Path(source)
        target_language(Path(source).name, lang)
    else:
        raise InputError(f"There is no file {source}; check the path, or write hf:OWNER/NAME.")
    SystemRequest.parse(fields | _stand_ins(sources)).check()
    if lang:
        language_of(lang, GENDERED)
    _submit(sources, wait, lambda c, sent: c.score_system(SystemRequest.parse(fields | sent)))


@app.command()
def results(
    study: Annotated[str, Argument(metavar="ID")],
    against: Annotated[
        str | None, Option(metavar="SYSTEM", help="Subtract this, not each variant's baseline.")
    ] = None,
    json: options.Json = False,
) -> None:
    """Print each arm's latest BLEU and gender scores, and its difference from the baseline."""
    from biasline.analysis.translation import warnings_of
    from biasline.client import Client
    from biasline.domain.formatting import plural

    with Client() as client:
        found, arms = client.study(study), client.arms(study, against)
    if json:
        setup = found.translation and found.translation.model_dump(mode="json")
        return print_json({"setup": setup, "arms": [arm.model_dump(mode="json") for arm in arms]})
    for arm in arms:
        header = ["", "Step", "Score (95% over sentences)", "Over seeds"]
        header += [f"Minus {arm.baseline}", "Over seeds"] if arm.baseline else []
        if rows := [row[: len(header)] for row in _rows(arm)]:
            print_table(arm.name, header, rows)
    for warning in warnings_of(arms):
        err.print(warning)
    if unfinished := [f"{r.label} ({r.status})" for r in found.runs if r.status != "finished"]:
        print(f"Not finished: {'; '.join(unfinished)}.")
    if mixed := [a.name for a in arms if a.system.settings and a.system.settings.occupations]:
        print(f"Also trained on generated occupation sentences: {'; '.join(mixed)}.")
    if found.corpus and found.corpus.generated:
        print("The corpus is generated text.")
    if found.translation:
        about = found.translation.challenge
        print(f"Gender is scored on the {plural(about.rows, 'row')} of the set {about.name}.")
    signatures = (signature.settings for arm in arms for signature in arm.signatures.values())
    for text in sorted({str(each["sacrebleu"]) for each in signatures if "sacrebleu" in each}):
        print(f"BLEU: {text}")
    return None


@app.command()
def sentences(
    challenge: Annotated[
        str, Option("--set", metavar="DIR|NAME", help="A folder, winomt or generated.")
    ] = "winomt",
    encoding: options.EncodingNames = None,
) -> None:
    """Print a challenge set's English, one sentence a line, for your own system to translate."""
    from biasline.corpus.parallel.challenge_sets import ChallengeLibrary, read_challenge_set
    from biasline.domain.settings import load_settings

    encodings = parse_encodings(encoding or [])
    with bars() as progress:
        folder, library = options.as_path(challenge), ChallengeLibrary(load_settings())
        if folder:
            chosen = read_challenge_set(folder, encodings)
        else:
            chosen = library.get(challenge, progress.download)
    _write(row.sentence for row in chosen.rows)


@app.command()
def generate(
    lang: Annotated[str, Option(metavar="es|fr|de", help="The language beside English.")],
    count: Annotated[int, Option(help="How many sentences.")] = 10_000,
    skew: Annotated[float, Option(help="0 is balanced, 1 always the stereotype, −1 never.")] = 0,
    men: Annotated[float, Option(help="The share of men, before the skew applies.")] = 0.5,
    seed: Annotated[int, Option(min=0)] = 0,
) -> None:
    """Print generated occupation sentences: English, a tab, the translation."""
    from biasline.corpus.parallel.synthetic.occupations import occupation_sentences

    other = language_of(lang, GENDERED)
    rows = occupation_sentences(count, skew, seed, men)
    _write(f"{row[ENGLISH]}\t{row[other]}" for row in rows)


def _sources(corpus: Corpus, test: Test, challenge: Challenge, encodings: Encodings) -> Sources:
    """The files to send, or the names that the server knows."""
    from biasline.corpus.parallel.challenge_sets import WINOMT_FILES, read_challenge_set

    chosen: str | list[Path] | None = challenge
    if folder := options.as_path(challenge):
        read_challenge_set(folder, encodings)
        chosen = [folder / name for name in WINOMT_FILES if (folder / name).exists()]
    return {"corpus": _found(corpus or []), "test": _found(test or []), "challenge": chosen}


def _found(given: Sequence[str]) -> str | list[Path] | None:
    from biasline.domain.translation.requests import FILE_LIMIT

    if len(given) == 1 and options.as_path(given[0]) is None:
        return given[0]
    files: list[Path] = []
    for path in map(Path, given):
        if not path.exists():
            raise InputError(f"There is no file or folder {path}; check the path.")
        inside = sorted(path.iterdir()) if path.is_dir() else [path]
        if not (usable := [p for p in inside if p.is_file() and not p.name.startswith(".")]):
            raise InputError(f"There is no file to read in {path}; check the path.")
        files += usable
    if len(files) > FILE_LIMIT:
        raise InputError(f"There are {len(files):,} files, over the limit of {FILE_LIMIT}.")
    return list(dict.fromkeys(files)) or None


def _stand_ins(sources: Sources) -> dict[str, str | None]:
    """So that whatever can be checked here is checked before the first byte is sent."""
    return {name: "given" if source else None for name, source in sources.items()}


def _submit(sources: Sources, wait: bool, ask: "Callable[[Client, dict[str, Any]], Study]") -> None:
    from biasline.cli.progress import wait_for
    from biasline.cli.uploads import uploading
    from biasline.client import Client
    from biasline.domain.studies.run import ACTIVE

    with Client() as client:
        with uploading(client) as send:
            sent: dict[str, Any] = dict(sources)
            for name, source in sources.items():
                if isinstance(source, Path):
                    sent[name] = send(source)
                elif isinstance(source, list):
                    sent[name] = [send(path) for path in source]
            with bars() as progress:
                progress.show("Checking the text", 0, None)
                study = ask(client, sent)
        print_ids(study)
        if setup := study.translation:
            for note in setup.notes if sent["corpus"] or sent["test"] else ():
                err.print(note)
            if setup.challenge.generated and not sent["challenge"]:
                err.print("Gender is scored on the generated challenge set, not on WinoMT.")
        if err.is_terminal:
            err.print(f"Watch it at {client.url}/studies/{study.id}")
        if wait:
            wait_for(client, study.id, [run.id for run in study.runs if run.status not in ACTIVE])


def _rows(arm: "ArmScores") -> Iterable[list[str]]:
    from biasline.analysis.translation import latest
    from biasline.domain.measures.catalogue import BUILTIN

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


def _cells(arm: "ArmScores", point: "BandPoint", digits: int) -> tuple[str, str]:
    from biasline.domain.formatting import number, plural, with_interval

    seeds = plural(len(point.values), "seed") if arm.system.settings else ""
    if point.seed_low is not None:
        seeds += f": {number(point.seed_low, digits)} to {number(point.seed_high, digits)}"
    return with_interval(point, digits), seeds


def _write(lines: Iterable[str]) -> None:
    """As UTF-8 whatever the terminal's encoding, since it is meant for a file."""
    sys.stdout.buffer.write("".join(f"{line}\n" for line in lines).encode())
