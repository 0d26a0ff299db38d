"""The flags of `train`, `import`, `export` and `report`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from biasline.cli.commands.flags import (
    AddedMeasures,
    AxisSource,
    ConfigFile,
    EncodingNames,
    Focus,
    Json,
    RulesFile,
    RuleTexts,
    StudyAxis,
    TemplateSource,
    TokenizerFolder,
    ValidFile,
    VocabFile,
    Wait,
    with_reading_flags,
)

if TYPE_CHECKING:
    from biasline.domain.importing.options import ReadingOptions

app = typer.Typer()


@app.command()
def train(
    corpus: Annotated[
        str, Option(metavar="FILE|NAME", help="A text file, a train/valid/test folder or a name.")
    ],
    preset: Annotated[str, Option(metavar="tiny|small|paper", help="Model and length.")] = "small",
    seeds: Annotated[int | None, Option(min=1, help="Train seeds 0 to N−1; else one.")] = None,
    seed: Annotated[
        list[int] | None, Option(metavar="S", help="A particular seed; repeatable.")
    ] = None,
    max_tokens: Annotated[int | None, Option(help="Stop by this many tokens.")] = None,
    change: Annotated[
        list[str] | None,
        Option("--set", metavar="NAME=VALUE", help="Change a training setting; repeatable."),
    ] = None,
    axis: AxisSource = None,
    templates: TemplateSource = None,
    focus: Focus = False,
    add_measure: AddedMeasures = None,
    name: Annotated[str | None, Option(help="The study's name.")] = None,
    encoding: EncodingNames = None,
    wait: Wait = False,
    json: Json = False,
) -> None:
    """Train a study on the server at BIASLINE_URL, and print its ids as JSON."""
    from biasline.cli.axes import read_axis
    from biasline.cli.training import choose_seeds, run_train
    from biasline.domain.files.encodings import parse_encodings
    from biasline.domain.presets import parse_changes

    changes = [*(change or []), *([] if max_tokens is None else [f"max_tokens={max_tokens}"])]
    fields = {"settings": parse_changes(changes), "seeds": choose_seeds(seeds, seed)}
    encodings = parse_encodings(encoding or ())
    run_train(
        corpus,
        templates,
        wait,
        preset=preset,
        focus=focus,
        measures=add_measure or (),
        name=name,
        axis=read_axis(axis, encodings),
        encodings=encodings,
        **fields,
    )


@app.command("import")
@with_reading_flags
def import_(
    sources: Annotated[
        list[str],
        Argument(
            metavar="SOURCE...",
            help="Files, folders, archives, bundles, or hf:OWNER/NAME[@REV,REV or @PATTERN].",
        ),
    ],
    vocab: VocabFile = None,
    tokenizer: TokenizerFolder = None,
    config: ConfigFile = None,
    valid: ValidFile = None,
    axis: AxisSource = None,
    templates: TemplateSource = None,
    corpus: Annotated[
        Path | None, Option(metavar="FILE", help="The training text, for counts and PMI.")
    ] = None,
    name: Annotated[str | None, Option(help="The new study's name.")] = None,
    run: Annotated[str | None, Option(metavar="ID", help="Add to this run.")] = None,
    study: Annotated[str | None, Option(metavar="ID", help="Add to this study as a seed.")] = None,
    key: Annotated[
        str | None, Option(help="Imports and loggers with one key fill one study.")
    ] = None,
    arm: Annotated[
        str | None, Option(metavar="NAME", help="The arm that they join: one model and recipe.")
    ] = None,
    seed: Annotated[int | None, Option(metavar="S", help="The run's seed.")] = None,
    by_folder: Annotated[bool, Option("--by-folder", help="Each folder is a seed.")] = False,
    step: Annotated[
        list[str] | None, Option(metavar="[NAME=]N", help="A checkpoint's step; repeatable.")
    ] = None,
    tokens_per_step: Annotated[int | None, Option(help="For a timeline in tokens.")] = None,
    sweep: Annotated[
        bool | None,
        Option("--sweep/--no-sweep", help="Try the erasers; by default for small models."),
    ] = None,
    add_measure: AddedMeasures = None,
    watch: Annotated[bool, Option("--watch", help="Follow the folders until Ctrl-C.")] = False,
    rule: RuleTexts = None,
    rules: RulesFile = None,
    baseline: Annotated[str | None, Option(metavar="ID", help="The rules' baseline run.")] = None,
    wait: Wait = False,
    json: Json = False,
    *,
    options: "ReadingOptions",
) -> None:
    """Make a run of checkpoints on the server at BIASLINE_URL, and print its ids as JSON."""
    from biasline.cli.axes import read_axis
    from biasline.cli.importing import Companions, run_import
    from biasline.domain.importing.names import parse_steps
    from biasline.domain.measures.rules import load_rules

    guard = {
        "rules": [*(load_rules(rules, options.encodings) if rules else ()), *(rule or ())],
        "baseline": baseline,
    }
    run_import(
        sources,
        Companions(vocab, tokenizer, config, valid, templates, corpus),
        options,
        watch,
        wait,
        name=name,
        run=run,
        study=study,
        key=key,
        arm=arm,
        measures=add_measure or (),
        seed=seed,
        by_folder=by_folder,
        steps=parse_steps(step or []),
        tokens_per_step=tokens_per_step,
        sweep=sweep,
        axis=read_axis(axis, options.encodings),
        guard=guard if watch or any(guard.values()) else None,
    )


@app.command()
def export(
    subject: Annotated[str, Argument(metavar="ID", help="A study or a run.")],
    format: Annotated[
        str | None,
        Option(metavar="csv|json|bundle|checkpoint", help="Else by --output's suffix, or csv."),
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Else standard output.")
    ] = None,
    step: Annotated[int | None, Option(help="Which checkpoint; by default the last.")] = None,
    compact: Annotated[
        bool, Option("--compact", help="Leave out most scores of single templates.")
    ] = False,
    axis: StudyAxis = None,
    erase: Annotated[
        str | None,
        Option(metavar="ERASER[:K]", help="A ZIP after leace, mean_projection or inlp:K."),
    ] = None,
    json: Json = False,
) -> None:
    """Write a study's results, or one checkpoint's weights."""
    from biasline.cli.exporting import run_export

    run_export(subject, format, output, step, compact, json, axis, erase)


@app.command()
def report(
    subjects: Annotated[list[str], Argument(metavar="ID...", help="A study, or some findings.")],
    output: Annotated[Path, Option("--output", "-o", metavar="FILE")] = Path("report.html"),
    axis: StudyAxis = None,
    json: Json = False,
) -> None:
    """Write a report as one HTML file that works offline."""
    from biasline.cli.exporting import run_report

    run_report(subjects, output, json, axis)
