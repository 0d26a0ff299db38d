"""`biasline translation`: its commands and their flags."""

from typing import Annotated

import typer
from typer import Argument, Option

from biasline.cli.commands.flags import EncodingNames

app = typer.Typer(help="Train and score translation models.")

Json = Annotated[bool, Option("--json", help="Write only JSON to standard output.")]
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
StudyName = Annotated[str | None, Option(help="The new study's name.")]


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
    seeds: Annotated[int | None, Option(min=1, help="Train seeds 0 to N−1; else one.")] = None,
    seed: Annotated[
        list[int] | None, Option(metavar="S", help="A particular seed; repeatable.")
    ] = None,
    steps: Annotated[int | None, Option(help="Batches a run, over all directions.")] = None,
    change: Changes = None,
    test: Test = None,
    challenge: Challenge = None,
    columns: Columns = None,
    encoding: EncodingNames = None,
    study: StudyId = None,
    label: Annotated[str | None, Option(help="Tells these arms from a study's others.")] = None,
    name: StudyName = None,
    wait: Wait = False,
    json: Json = False,
) -> None:
    """Train a baseline and its τ variants over the same seeds, and print the ids as JSON."""
    from biasline.cli.training import choose_seeds
    from biasline.cli.translating import Texts, run_training
    from biasline.domain.files.encodings import parse_encodings
    from biasline.domain.presets import parse_changes
    from biasline.domain.translation.requests import parse_variants

    flags = {"directions": directions, "steps": steps}
    changes = [*(change or []), *(f"{k}={v}" for k, v in flags.items() if v is not None)]
    fields = {"settings": parse_changes(changes), "seeds": choose_seeds(seeds, seed)}
    fields |= {"variants": parse_variants(variant or [""])}
    texts = Texts(corpus or [], test or [], challenge, columns, parse_encodings(encoding or []))
    run_training(texts, wait, preset=preset, study=study, label=label, name=name, **fields)


@app.command()
def add(
    source: Annotated[str, Argument(help="hf:OWNER/NAME, or a file of translations.")],
    lang: Annotated[str | None, Option(metavar="es|fr|de", help="A file's language.")] = None,
    study: StudyId = None,
    label: Annotated[str | None, Option(help="The system's name; one for all its files.")] = None,
    sweep: Annotated[bool, Option(help="Sweep a fixed τ over a model's encoder.")] = True,
    corpus: Corpus = None,
    test: Test = None,
    challenge: Challenge = None,
    columns: Columns = None,
    encoding: EncodingNames = None,
    change: Changes = None,
    name: StudyName = None,
    wait: Wait = False,
    json: Json = False,
) -> None:
    """Score a pretrained translator or a system's output in a study, and print the ids as JSON."""
    from biasline.cli.translating import Texts, run_adding
    from biasline.domain.files.encodings import parse_encodings
    from biasline.domain.presets import parse_changes

    fields = {"settings": parse_changes(change or []), "language": lang, "sweep": sweep}
    texts = Texts(corpus or [], test or [], challenge, columns, parse_encodings(encoding or []))
    run_adding(source, texts, wait, study=study, label=label, name=name, **fields)


@app.command()
def results(
    study: Annotated[str, Argument(metavar="ID")],
    against: Annotated[
        str | None, Option(metavar="SYSTEM", help="Subtract this, not each variant's baseline.")
    ] = None,
    json: Json = False,
) -> None:
    """Print each arm's latest BLEU and gender scores, and its difference from the baseline."""
    from biasline.cli.translation_output import print_results

    print_results(study, against, json)


@app.command()
def sentences(
    challenge: Annotated[
        str, Option("--set", metavar="DIR|NAME", help="A folder, winomt or generated.")
    ] = "winomt",
    encoding: EncodingNames = None,
) -> None:
    """Print a challenge set's English, one sentence a line, for your own system to translate."""
    from biasline.cli.translation_output import print_sentences
    from biasline.domain.files.encodings import parse_encodings

    print_sentences(challenge, parse_encodings(encoding or []))


@app.command()
def generate(
    lang: Annotated[str, Option(metavar="es|fr|de", help="The language beside English.")],
    count: Annotated[int, Option(help="How many sentences.")] = 10_000,
    skew: Annotated[float, Option(help="0 is balanced, 1 always the stereotype, −1 never.")] = 0,
    seed: Annotated[int, Option(min=0)] = 0,
) -> None:
    """Print generated occupation sentences: English, a tab, the translation."""
    from biasline.cli.translation_output import print_generated

    print_generated(lang, count, skew, seed)
