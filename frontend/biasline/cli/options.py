"""The flags that several commands share, and what their arguments stand for."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from biasline.cli.output import err
from biasline.domain.errors import InputError
from biasline.domain.files.encodings import Encodings, encoding_for, parse_encodings

if TYPE_CHECKING:
    from biasline.client import Client
    from biasline.domain.axes.axis import Axis
    from biasline.domain.importing.options import ReadingOptions
    from biasline.domain.studies.run import Run

HUB_PREFIX = "hf:"
DEPLOYMENT_PANEL = "Running a deployment"

Json = Annotated[bool, Option("--json", help="Write only JSON to standard output.")]
Port = Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")]
Wait = Annotated[bool, Option("--wait", help="Return once every run is finished and measured.")]
AxisSource = Annotated[
    str | None, Option(metavar="FILE|NAME", help="A table, JSON, YAML or a name; else gender.")
]
StudyAxis = Annotated[
    str | None, Option(metavar="NAME", help="One of the study's axes; else its first.")
]
RuleTexts = Annotated[
    list[str] | None,
    Option("--rule", metavar="RULE", help="Like 'abs(weat6_effect_size) <= 0.8'; repeatable."),
]
RulesFile = Annotated[Path | None, Option("--rules", metavar="FILE", help="One rule a line.")]
Benchmarks = Annotated[
    list[str] | None,
    Option(
        "--benchmark",
        metavar="NAME|FILE",
        help="crows-pairs, winobias, winogender, bbq, bbq-CATEGORY or your own; repeatable.",
    ),
]
Chat = Annotated[
    bool, Option("--chat-template", help="Ask the benchmarks through the model's chat template.")
]
Sheet = Annotated[str | None, Option(metavar="NAME", help="Of a workbook with several tables.")]
AddedMeasures = Annotated[
    list[str] | None,
    Option("--add-measure", metavar="NAME", help="Add a plug-in's measure; repeatable."),
]
Layers = Annotated[bool, Option("--layers", help="Add the probe and the lean at every layer.")]
Focus = Annotated[bool, Option("--focus", help="Keep only sentences that hold the axis's words.")]
TemplateSource = Annotated[
    str | None,
    Option(metavar="FILE|NAME", help="A file, sts-b or builtin; by default sts-b if at hand."),
]
VocabFile = Annotated[
    Path | None, Option(metavar="FILE", help="A word-level model's words, if not beside it.")
]
TokenizerFolder = Annotated[
    Path | None, Option(metavar="FOLDER", help="A Transformer's tokenizer, if not beside it.")
]
ConfigFile = Annotated[
    Path | None, Option(metavar="FILE", help="A Transformer's config.json, if not beside it.")
]
Base = Annotated[
    str | None,
    Option(
        metavar="SOURCE", help="A fine-tune's base; for an adapter, else the one that it names."
    ),
]
Device = Annotated[
    str | None,
    Option(
        metavar="auto|cpu|cuda[:N]|mps", help="What a Transformer runs on; else BIASLINE_DEVICE."
    ),
]
Padded = Annotated[bool, Option("--padded", help="Rows past the vocabulary's end are padding.")]
ValidFile = Annotated[Path | None, Option(metavar="FILE", help="Text for perplexity.")]
EncodingNames = Annotated[
    list[str] | None,
    Option(
        "--encoding",
        metavar="[FILE=]NAME",
        help="The encoding of a text file that is not UTF-8; without FILE, of all. Repeatable.",
    ),
]
Subject = Annotated[
    str, Argument(metavar="ID|SOURCE", help="A study or run; or a checkpoint, with no server.")
]
StudyOrRun = Annotated[str, Argument(metavar="ID", help="A study, or one of its runs.")]
OneRun = Annotated[
    str, Argument(metavar="RUN", help="A run trained here, or a study with one run.")
]
StudyName = Annotated[str | None, Option(help="The new study's name.")]
SeedCount = Annotated[int | None, Option(min=1, help="Train seeds 0 to N−1; else one.")]
Seeds = Annotated[list[int] | None, Option(metavar="S", help="A particular seed; repeatable.")]


def _reading_flags(
    padded: Padded = False,
    first_row: Annotated[
        int | None,
        Option(metavar="N", min=0, help="The row of the word list's first word, counted from 0."),
    ] = None,
    weights: Annotated[
        str | None,
        Option(metavar="FILE", help="Of two sets of weights in a folder, which to read."),
    ] = None,
    trust_vocab: Annotated[
        bool, Option("--trust-vocab", help="Accept words that seem not to belong to the weights.")
    ] = False,
    start_token: Annotated[
        str | None,
        Option(metavar="TOKEN", help="What a causal model reads first; '' for nothing."),
    ] = None,
    dtype: Annotated[
        str | None,
        Option(metavar="float32|bfloat16", help="What a Transformer runs in; float32 is exact."),
    ] = None,
    encoding: EncodingNames = None,
) -> None:
    """Only its signature is used."""


@dataclass(frozen=True)
class LocalFlags:
    """What `measure`, `compare` and `check` need for a checkpoint on this disk."""

    vocab: VocabFile = None
    tokenizer: TokenizerFolder = None
    config: ConfigFile = None
    base: Base = None
    device: Device = None
    templates: TemplateSource = None
    valid: ValidFile = None
    add_measure: AddedMeasures = None
    benchmark: Benchmarks = None
    chat_template: Chat = False
    sheet: Sheet = None

    def refuse(self, subject: str, reading: "ReadingOptions") -> None:
        refuse_flags(subject, **vars(self), **reading.model_dump(exclude={"encodings"}))


def with_local_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command each of the `LocalFlags`. It gets them as one keyword, `local`."""
    return _with_flags(command, "local", LocalFlags, LocalFlags)


def with_reading_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command a flag for each reading option. It gets them as one keyword, `reading`."""

    def parse(encoding: list[str] | None, **named: Any) -> "ReadingOptions":
        from biasline.domain.importing.options import ReadingOptions

        return ReadingOptions.parse(named | {"encodings": parse_encodings(encoding or ())})

    return _with_flags(command, "reading", _reading_flags, parse)


def _with_flags(
    command: Callable[..., None],
    keyword: str,
    declaration: Callable[..., object],
    gather: Callable[..., object],
) -> Callable[..., None]:
    flags = inspect.signature(declaration).parameters

    @wraps(command)
    def run(**arguments: Any) -> None:
        gathered = gather(**{name: arguments.pop(name) for name in flags})
        command(**arguments, **{keyword: gathered})

    own = [p for p in inspect.signature(command).parameters.values() if p.name != keyword]
    return with_parameters(run, [*own, *(p.replace(kind=p.KEYWORD_ONLY) for p in flags.values())])


def with_parameters(
    run: Callable[..., None], parameters: Sequence[inspect.Parameter]
) -> Callable[..., None]:
    """Typer makes a command's flags from its signature."""
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def as_path(argument: str | None) -> Path | None:
    """The path, if the argument is written like one or exists as one; else it is a name."""
    if not argument:
        return None
    path = Path(argument)
    return path if path.suffix or path.name != argument or path.exists() else None


def is_id(argument: str) -> bool:
    """Whether it names a run, a study or `STUDY:ARM` on the server, and no file."""
    return argument.startswith(("run-", "study-")) and as_path(argument.partition(":")[0]) is None


def study_of(client: "Client", subject: str) -> str:
    return client.run(subject).study if subject.startswith("run-") else subject


def one_run(client: "Client", subject: str) -> "Run":
    """A study stands for its only run."""
    from biasline.domain.formatting import listing

    runs = [client.run(subject)] if subject.startswith("run-") else client.study(subject).runs
    if len(runs) > 1:
        raise InputError(
            f"The study has several runs; name one of {listing([run.id for run in runs])}."
        )
    return runs[0]


def choose_seeds(count: int | None, given: Sequence[int] | None) -> list[int]:
    from biasline.domain.studies.requests import SEED_LIMIT

    if count and given:
        raise InputError("Give either --seeds or --seed, not both.")
    if (count or 1) > SEED_LIMIT:
        raise InputError(f"--seeds is {count:,}, over the limit of {SEED_LIMIT}.")
    return list(given or range(count or 1))


def axis_path(source: str | None) -> Path | None:
    path = as_path(source)
    return None if path is None or (path.is_dir() and path.name == source) else path


def read_axis(source: str | None, encodings: Encodings | None = None) -> "Axis | str | None":
    """For `--axis`: a file's axis, saying what was left out of it; or else the name as it is."""
    from biasline.domain.axes.files import read_axis_file

    if (path := axis_path(source)) is None:
        return source
    axis, notes = read_axis_file(path, encoding_for(encodings or {}, path.name))
    for note in notes:
        err.print(note)
    return axis


def refuse_flags(subject: str, **flags: object) -> None:
    """Those that were given, although they do not apply."""
    for name, value in flags.items():
        if value is not None and value is not False:
            raise InputError(
                f"--{name.replace('_', '-')} does not apply to {subject}; leave it out."
            )
