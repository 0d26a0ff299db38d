"""`biasline import`: checkpoints on disk or on the hub, folders to follow, bundles, results."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from biasline.cli import options
from biasline.cli.output import err, print_ids, print_json
from biasline.domain.errors import InputError

if TYPE_CHECKING:
    from biasline.domain.importing.options import ReadingOptions

app = typer.Typer()


@app.command("import")
@options.with_reading_flags
def import_(
    sources: Annotated[
        list[str] | None,
        Argument(
            metavar="SOURCE...",
            help="Checkpoints, bundles, harness results, CSVs of metrics, or hf:OWNER/NAME[@REV].",
        ),
    ] = None,
    base: options.Base = None,
    vocab: options.VocabFile = None,
    tokenizer: options.TokenizerFolder = None,
    config: options.ConfigFile = None,
    valid: options.ValidFile = None,
    axis: options.AxisSource = None,
    templates: options.TemplateSource = None,
    corpus: Annotated[
        Path | None, Option(metavar="FILE", help="The training text, for counts and PMI.")
    ] = None,
    name: options.StudyName = None,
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
    by_arm: Annotated[
        bool | None,
        Option("--by-arm/--one-arm", help="Each folder is an arm; by default if they are recipes."),
    ] = None,
    revisions: Annotated[
        int | None, Option(metavar="N", min=1, help="Of each hub model, N that are log-spaced.")
    ] = None,
    drop_weights: Annotated[
        bool, Option("--drop-weights", help="Keep only the base's and the newest, once measured.")
    ] = False,
    step: Annotated[
        list[str] | None, Option(metavar="[NAME=]N", help="A checkpoint's step; repeatable.")
    ] = None,
    tokens_per_step: Annotated[int | None, Option(help="For a timeline in tokens.")] = None,
    sweep: Annotated[
        bool | None,
        Option("--sweep/--no-sweep", help="Sweep every measure; by default if small."),
    ] = None,
    layers: options.Layers = False,
    add_measure: options.AddedMeasures = None,
    benchmark: options.Benchmarks = None,
    chat: options.Chat = False,
    sheet: options.Sheet = None,
    replace: Annotated[
        bool, Option("--replace", help="Results take the place of others at their steps.")
    ] = False,
    decimal_mark: Annotated[
        str | None, Option(metavar="point|comma", help="Of a table of metrics, if in doubt.")
    ] = None,
    watch: Annotated[bool, Option("--watch", help="Follow the folders until Ctrl-C.")] = False,
    rule: options.RuleTexts = None,
    rules: options.RulesFile = None,
    baseline: Annotated[str | None, Option(metavar="ID", help="The rules' baseline run.")] = None,
    wait: options.Wait = False,
    json: options.Json = False,
    *,
    reading: "ReadingOptions",
) -> None:
    """Send checkpoints or results to the server at BIASLINE_URL, and print its ids as JSON."""
    import secrets

    from biasline.cli.bases import Bases
    from biasline.cli.import_loop import ImportLoop
    from biasline.cli.progress import wait_for
    from biasline.client import Client
    from biasline.client.imports import Sender
    from biasline.domain.files.archives import Limits
    from biasline.domain.importing.discovery import gather, gather_config, gather_given
    from biasline.domain.importing.file_types import kind_of
    from biasline.domain.importing.imports import ImportPlan
    from biasline.domain.importing.names import parse_steps
    from biasline.domain.measures.catalogue import require_offered
    from biasline.domain.measures.layers import LAYERS
    from biasline.domain.measures.rules import load_rules
    from biasline.domain.reported.files import find_results
    from biasline.domain.settings import load_settings
    from biasline.domain.studies.bundles import SUFFIX

    if not (sources := sources or []) and not (base and (run or study or key) and not watch):
        adding = " To add a benchmark to a study, use `biasline benchmarks apply`." * bool(
            benchmark
        )
        raise InputError(
            f"There is nothing to import; name files, a folder or hf:OWNER/NAME.{adding}"
        )
    texts = [*(load_rules(rules, reading.encodings) if rules else ()), *(rule or ())]
    steps, chosen_axis = parse_steps(step or []), options.read_axis(axis, reading.encodings)
    on_hub = [source for source in sources if source.startswith(options.HUB_PREFIX)]
    paths = [Path(source) for source in sources if source not in on_hub]
    if bundles := [
        p for p in paths if p.suffix == SUFFIX or (p.is_file() and kind_of(p) == "bundle")
    ]:
        if len(bundles) < len(sources) or base:
            raise InputError(f"{bundles[0]} is a bundle, a study of its own; import it by itself.")
        _import_bundles(bundles)
        return
    if (
        results := {}
        if on_hub or watch
        else find_results(paths, Limits.of(load_settings()), err.print)
    ):
        given_for_models = {"base": base, "vocab": vocab, "tokenizer": tokenizer, "valid": valid}
        given_for_models |= {"axis": axis, "templates": templates, "corpus": corpus}
        options.refuse_flags("results", **given_for_models, by_folder=by_folder, rule=texts or None)
        options.refuse_flags("results", benchmark=benchmark, add_measure=add_measure, layers=layers)
        options.refuse_flags("results", tokens_per_step=tokens_per_step, baseline=baseline)
        place = {"name": name, "run": run, "study": study, "key": key, "arm": arm, "seed": seed}
        reading_them = {
            "sheet": sheet,
            "decimal_mark": decimal_mark,
            "encodings": reading.encodings,
        }
        _import_results(results, place | reading_them | {"steps": steps, "replace": replace})
        return
    options.refuse_flags("checkpoints", replace=replace, decimal_mark=decimal_mark)
    if on_hub and (paths or watch):
        raise InputError("Give either models on the hub, or files and folders, not both.")
    if on_hub and by_folder:
        raise InputError("Models on the hub have no folders; import each with --study instead.")
    if watch and (by_folder or steps):
        raise InputError(
            "--watch reads seeds and steps from the names; drop --by-folder and --step."
        )
    for path in paths if watch else ():
        if not path.is_dir():
            raise InputError(f"--watch follows folders, and {path} is none; create it first.")
    if revisions and not on_hub:
        raise InputError(
            "--revisions chooses among those on the hub; name the files that you want."
        )
    if watch and by_arm:
        raise InputError("--watch follows one arm; watch each folder with --key and --arm.")
    if measured := _measured_files(paths):
        with Client() as client:
            loop = ImportLoop(Sender(client, ImportPlan()))
            loop.send_measured(measured)
            loop.announce()
            loop.require_something()
        return
    files, bases = gather(paths, reading) if paths and not watch else {}, Bases(reading, base)
    if base:  # a wrong one is better heard at once
        bases({})
    if watch and not (run or study or key):
        key = secrets.token_hex(8)
    if watch and not name:
        name = paths[0].resolve().name
    templates_path = options.as_path(templates)
    fields = {
        "name": name,
        "run": run,
        "study": study,
        "key": key,
        "arm": arm,
        "measures": [*(add_measure or ()), *[LAYERS] * layers],
        "seed": seed,
        "by_folder": by_folder,
        "by_arm": by_arm,
        "drop_weights": drop_weights,
        "base": None if sources else "",
        "steps": steps,
        "tokens_per_step": tokens_per_step,
        "sweep": sweep,
        "axis": chosen_axis,
        "guard": {"rules": texts, "baseline": baseline} if watch or texts or baseline else None,
        "templates": None if templates_path else templates,
        "open": bool(sources) and not files,
    }
    with Client() as client:
        plan = ImportPlan.parse(fields)
        given = gather_given(vocab, tokenizer) | gather_config(config)
        asked: dict[str, Any] = {"benchmarks": benchmark or (), "chat": chat, "sheet": sheet}
        sender = Sender(
            client, plan, given, reading, valid, templates_path, corpus, bases=bases, **asked
        )
        client.me()
        if study:  # a wrong id is better heard before the upload
            client.study(study)
        elif run:
            client.study(client.run(run).study)
        if sender.plan.measures:
            require_offered(sender.plan.measures, client.measures())
        loop = ImportLoop(sender)
        if watch:
            loop.watch(paths)
            if loop.skipped:
                loop.require_something()
        elif on_hub:
            from biasline.cli.hub_import import HubImport

            HubImport(loop, on_hub, revisions, base).run()
        else:
            loop.send(bases.apart(files))
            loop.announce()
            loop.require_something()
        if wait and loop.sender.study:
            wait_for(client, loop.sender.study)


def _measured_files(paths: Sequence[Path]) -> list[Path]:
    from biasline.domain.importing.layouts import natural_order
    from biasline.domain.importing.measured import SUFFIX

    found = [
        file
        for path in paths
        for file in (path.glob(f"*{SUFFIX}") if path.is_dir() else [path])
        if file.suffix == SUFFIX
    ]
    return sorted(found, key=lambda file: natural_order(str(file)))


def _import_results(files: Mapping[str, Path], fields: Mapping[str, object]) -> None:
    from biasline.client import Client
    from biasline.domain.reported.requests import ResultsPlan

    plan = ResultsPlan.parse(fields)
    with Client() as client:
        imported = client.import_results(files, plan)
        for note in imported.notes:
            err.print(note)
        print_json({"study": imported.study, "runs": imported.runs})
        if err.is_terminal:
            err.print(f"See it at {client.url}/studies/{imported.study}")


def _import_bundles(bundles: Sequence[Path]) -> None:
    """A bundle has no work to wait for: its study is whole when the server answers."""
    from biasline.cli.uploads import upload
    from biasline.client import Client
    from biasline.domain.studies.bundles import read_bundle

    for bundle in bundles:
        if not bundle.is_file():
            raise InputError(f"There is no file {bundle}; check the path.")
        read_bundle(bundle)
    with Client() as client:
        client.health()
        for bundle in bundles:
            print_ids(client.import_bundle(upload(client, bundle)))
