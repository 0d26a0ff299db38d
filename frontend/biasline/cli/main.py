"""The commands and their flags. Each imports its code when it runs, so that --help is quick."""

import io
import os
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from biasline.cli import axis_commands, cause_commands, translation_commands, upkeep_commands, users
from biasline.cli.flags import (
    AxisSource,
    ConfigFile,
    Focus,
    Json,
    Padded,
    Port,
    RulesFile,
    RuleTexts,
    StudyAxis,
    TemplateSource,
    TokenizerFolder,
    ValidFile,
    VocabFile,
    Wait,
)
from biasline.domain.errors import BiaslineError, InputError

app = typer.Typer(
    help="See when, where and why a language model learns a social bias.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # loading what Rich needs for it takes as long as all the rest
    context_settings={"help_option_names": ["--help", "-h"], "max_content_width": 110},
)
corpus_app = typer.Typer(help="Look at a corpus, with no server.")
app.add_typer(corpus_app, name="corpus")
app.add_typer(translation_commands.app, name="translation")
app.add_typer(axis_commands.app, name="axes")
app.command()(axis_commands.check)
app.add_typer(cause_commands.app)
app.add_typer(users.app, name="users")
app.add_typer(upkeep_commands.app)


@app.command()
def demo(
    corpus: Annotated[str | None, Option(metavar="FILE", help="Text for the live run.")] = None,
    port: Port = 8050,
    browser: Annotated[bool, Option(help="Open a browser, when run from a terminal.")] = True,
) -> None:
    """Serve the recorded study, and train a live run beside it."""
    from biasline.cli.demo import run_demo

    run_demo(corpus, port, browser)


@app.command()
def serve(
    host: Annotated[str, Option(help="Any but a loopback one needs accounts.")] = "127.0.0.1",
    port: Port = 8050,
    no_worker: Annotated[bool, Option("--no-worker", help="Start no worker.")] = False,
) -> None:
    """Serve the API and the dashboard on one port, with one worker."""
    from biasline.cli.serving import run_server

    run_server(host, port, not no_worker)


@app.command()
def worker(
    queue: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="train, analysis or interactive; repeatable. By default all."),
    ] = None,
    device: Annotated[
        str | None, Option(metavar="auto|cpu|cuda[:N]|mps", help="What it trains on.")
    ] = None,
    threads: Annotated[
        int | None, Option(min=1, max=4096, help="For all its jobs together; else every core.")
    ] = None,
    drain: Annotated[
        int, Option(min=0, metavar="SECONDS", help="How long jobs may go on once it is stopped.")
    ] = 20,
) -> None:
    """Train and measure for the store that the environment names."""
    from biasline.cli.working import run_worker_here

    run_worker_here(queue or [], device, threads, drain)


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
    name: Annotated[str | None, Option(help="The study's name.")] = None,
    wait: Wait = False,
    json: Json = False,
) -> None:
    """Train a study on the server at BIASLINE_URL, and print its ids as JSON."""
    from biasline.cli.axes import read_axis
    from biasline.cli.training import choose_seeds, run_train
    from biasline.domain.presets import parse_changes

    changes = [*(change or []), *([] if max_tokens is None else [f"max_tokens={max_tokens}"])]
    fields = {"settings": parse_changes(changes), "seeds": choose_seeds(seeds, seed)}
    run_train(
        corpus,
        templates,
        wait,
        preset=preset,
        focus=focus,
        name=name,
        axis=read_axis(axis),
        **fields,
    )


@app.command()
def measure(
    source: Annotated[str, Argument(help="A file, a folder, an archive or hf:OWNER/NAME[@REV].")],
    vocab: VocabFile = None,
    tokenizer: TokenizerFolder = None,
    config: ConfigFile = None,
    padded: Padded = False,
    axis: AxisSource = None,
    templates: TemplateSource = None,
    valid: ValidFile = None,
    inlp: Annotated[
        int | None, Option(metavar="K", min=0, max=100, help="Sweep k = 0 to K.")
    ] = None,
    erasers: Annotated[
        bool, Option("--erasers", help="Add LEACE, mean projection and the recovery check.")
    ] = False,
    weat: Annotated[
        Path | None, Option(metavar="FILE", help="More WEATs, in JSON or YAML.")
    ] = None,
    corpus: Annotated[
        Path | None, Option(metavar="FILE", help="The training text, to partial out frequency.")
    ] = None,
    json: Json = False,
) -> None:
    """Measure one checkpoint, with no server and nothing stored."""
    from biasline.cli.measuring import local_inputs, run_measure

    given = {"vocab": vocab, "tokenizer": tokenizer, "config": config, "padded": padded}
    run_measure(
        source, local_inputs(axis, templates, valid, weat), inlp, erasers, corpus, json, **given
    )


@corpus_app.command()
def stats(
    file: Annotated[str, Argument(help="A text file, a folder with train.txt, or a name.")],
    axis: AxisSource = None,
    focus: Focus = False,
    json: Json = False,
) -> None:
    """Count the target words, and their PMI with each group."""
    from biasline.cli.counting import run_stats

    run_stats(file, axis, focus, json)


@app.command()
def winomt(
    file: Annotated[
        Path, Argument(help="One translation a line, or `source ||| translation` lines.")
    ],
    lang: Annotated[str, Option(metavar="es|fr|de", help="The language of the translations.")],
    challenge: Annotated[
        str | None,
        Option("--set", metavar="DIR|NAME", help="A folder with en.txt, winomt or generated."),
    ] = None,
    json: Json = False,
) -> None:
    """Score any system's translations of WinoMT for gender, with no server."""
    from biasline.cli.winomt import score_file

    score_file(file, lang, challenge, json)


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
        bool, Option("--compact", help="Bundle per-template scores for two checkpoints only.")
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


@app.command("import")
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
    padded: Padded = False,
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
    watch: Annotated[bool, Option("--watch", help="Follow the folders until Ctrl-C.")] = False,
    rule: RuleTexts = None,
    rules: RulesFile = None,
    baseline: Annotated[str | None, Option(metavar="ID", help="The rules' baseline run.")] = None,
    wait: Wait = False,
    json: Json = False,
) -> None:
    """Make a run of checkpoints on the server at BIASLINE_URL, and print its ids as JSON."""
    from biasline.cli.axes import read_axis
    from biasline.cli.importing import Companions, run_import
    from biasline.domain.checks import load_rules
    from biasline.domain.importing.numbering import parse_steps

    guard = {"rules": [*(load_rules(rules) if rules else ()), *(rule or ())], "baseline": baseline}
    run_import(
        sources,
        Companions(vocab, tokenizer, config, valid, templates, corpus, padded),
        watch,
        wait,
        name=name,
        run=run,
        study=study,
        key=key,
        seed=seed,
        by_folder=by_folder,
        steps=parse_steps(step or []),
        tokens_per_step=tokens_per_step,
        sweep=sweep,
        axis=read_axis(axis),
        guard=guard if watch or any(guard.values()) else None,
    )


def _with_whole_summaries(command: Any) -> Any:
    """A list of commands would otherwise cut each one's off at the end of the line."""
    command.short_help = " ".join((command.help or "").split("\n\n")[0].split())
    for each in getattr(command, "commands", {}).values():
        _with_whole_summaries(each)
    return command


def main() -> None:
    """Bad input exits 2, and any other failure that we can explain 1, each with one sentence."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a terminal that has no "−" must not crash us
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        command = _with_whole_summaries(typer.main.get_command(app))
        sys.exit(command(sys.argv[1:] or ["--help"], prog_name="biasline", standalone_mode=False))
    except BiaslineError as error:
        message, status = str(error), 2 if isinstance(error, InputError) else 1
    except typer.TyperException as error:
        message, status = getattr(error, "format_message", error.__str__)(), 2
    except (typer.Abort, KeyboardInterrupt):
        sys.exit(130)
    except BrokenPipeError:  # as in `biasline export ID | head`
        os._exit(0)
    print(message, file=sys.stderr)
    sys.exit(status)
