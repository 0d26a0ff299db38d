"""The flags that several commands share."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Option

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
AddedMeasures = Annotated[
    list[str] | None,
    Option("--add-measure", metavar="NAME", help="Add a plug-in's measure; repeatable."),
]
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
    encoding: EncodingNames = None,
) -> None:
    """Only its signature is used."""


def with_reading_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command a flag for each reading option. It gets them as one keyword, `options`."""
    flags = inspect.signature(_reading_flags).parameters

    @wraps(command)
    def run(**arguments: Any) -> None:
        from biasline.domain.files.encodings import parse_encodings
        from biasline.domain.importing.options import ReadingOptions

        named = {name: arguments.pop(name) for name in flags}
        named["encodings"] = parse_encodings(named.pop("encoding") or ())
        command(**arguments, options=ReadingOptions.parse(named))

    own = [p for p in inspect.signature(command).parameters.values() if p.name != "options"]
    parameters = [*own, *flags.values()]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
