"""The flags that several commands share."""

from pathlib import Path
from typing import Annotated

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
