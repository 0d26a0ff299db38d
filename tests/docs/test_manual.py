"""The docs name everything that a user can set, and their examples run."""

import re
import shlex
from pathlib import Path

import pytest
import typer
from transformers import Trainer, TrainingArguments

from biasline.api.app import PREFIX, create_api
from biasline.api.dependencies import Parts
from biasline.cli.main import app
from biasline.domain.axes.axis import Axis
from biasline.domain.measures.catalogue import LANGUAGE_MODEL_MEASURES, TRANSLATION_MEASURES
from biasline.domain.measures.erasure import SWEEP_FIELDS
from biasline.domain.measures.results import Signature
from biasline.domain.measures.rules import RuleSet
from biasline.domain.presets import PRESETS, TrainingSettings
from biasline.domain.settings import Settings
from biasline.domain.translation.settings import TRANSLATION_PRESETS
from biasline.plugins import measure
from biasline.reports.methods.terms import describe
from biasline.store.db.engine import Store
from tests.axes.reading import read_draft
from tests.support.models import TEXT, model
from tests.support.nanogpt import Decoder
from tests.support.transformers import network

ROOT = Path(__file__).parents[2]
DOCS = {path.stem: path.read_text() for path in (ROOT / "docs").rglob("*.md")}


def commands(group, prefix="biasline"):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{prefix} {name}")
        else:
            yield f"{prefix} {name}", command


def test_every_command_flag_and_variable_is_documented():
    wanted = [f"`BIASLINE_{name.upper()}`" for name in Settings.model_fields]
    for name, command in commands(typer.main.get_command(app)):
        flags = [(p.secondary_opts or p.opts)[0] for p in command.params]
        wanted += [f"`{name}", *(flag for flag in flags if flag.startswith("--"))]
    assert "--inlp" in wanted
    assert [text for text in wanted if text not in DOCS["cli"]] == []


def test_every_command_has_its_place_on_the_pages_or_a_reason_for_none():
    names = [name.removeprefix("biasline ") for name, _ in commands(typer.main.get_command(app))]
    assert [name for name in names if f"`{name}`" not in DOCS["dashboard"]] == []


def shell_blocks(text):
    return re.findall(r"```sh\n(.*?)```", text.replace("\\\n", " "), re.DOTALL)


def parse(line):
    words = shlex.split(re.split(r" [>|] ", line)[0], comments=True)
    for name, command in commands(typer.main.get_command(app)):
        if words[: (length := len(name.split()))] == name.split():
            return command.make_context(name, words[length:])
    raise LookupError(line)


def test_every_command_in_the_manual_is_one_that_the_command_line_takes():
    pages = [*DOCS.values(), (ROOT / "README.md").read_text()]
    script = "".join(block for page in pages for block in shell_blocks(page))
    lines = re.findall(r"(?m)^(?:\w+=\S+ )*(biasline .*)", script)
    assert len([parse(line) for line in lines]) > 40
    with pytest.raises(typer.TyperException):
        parse("biasline trace RUN nurse --tops 3")


def test_the_table_of_presets_is_true():
    for name in TrainingSettings.model_fields:
        row = re.search(rf"^\| `{name}` \|.*", DOCS["cli"], re.MULTILINE)[0]
        cells = [cell.strip().replace(",", "") for cell in row.split("|")[-4:-1]]
        values = [getattr(preset.settings, name) for preset in PRESETS.values()]
        assert cells == [str(value).lower().removesuffix(".0") for value in values]


def test_the_table_of_translation_presets_is_true_and_its_example_runs(capsys):
    presets = [
        preset.settings.recipe() | dict(preset.scoring) for preset in TRANSLATION_PRESETS.values()
    ]
    for name in presets[0].keys() - {"directions"}:
        row = re.search(rf"^\| `{name}` \|.*", DOCS["translation"], re.MULTILINE)[0]
        cells = [cell.strip().replace(",", "") for cell in row.split("|")[-4:-1]]
        assert cells == [str(preset[name]).removesuffix(".0") for preset in presets]
    [example] = re.findall(r"```python\n(.*?)```", DOCS["translation"], re.DOTALL)
    exec(example, {})
    assert len(capsys.readouterr().out.splitlines()) == 2


def test_every_measure_and_route_is_documented(tmp_path):
    names = (*LANGUAGE_MODEL_MEASURES, *SWEEP_FIELDS)
    assert [name for name in names if f"`{name}`" not in DOCS["methods"]] == []
    for spec in TRANSLATION_MEASURES.values():  # one language stands for the others
        assert f"`{re.sub(r'(_..)+$', '', spec.name)}" in DOCS["translation"]
    settings = Settings(home=tmp_path)
    paths = create_api(Store(settings), Parts(None, None, None)).openapi()["paths"]
    ends = {path.removeprefix(PREFIX).rpartition("/")[2] for path in paths}
    assert [end for end in ends if f"/{end}" not in DOCS["api"]] == []


def test_the_examples_run(server, study, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BIASLINE_URL", server.url)
    for example in re.findall(r"```python\n(.*?)```", DOCS["api"], re.DOTALL):
        exec(example.replace("Wikipedia", study.id), {})
    assert len(capsys.readouterr().out.splitlines()) == 8 + 3


def test_the_examples_of_axes_and_rules_are_read():
    for kind in ("csv", "yaml"):
        [text] = re.findall(rf"```{kind}\n(.*?)```", DOCS["axes"], re.DOTALL)
        axis = Axis.parse({"name": "age"} | read_draft(text, f"age.{kind}").fields)
        assert (len(axis.pairs), len(axis.targets)) == (5, 4)
    assert [key for key in Axis.model_fields if key not in DOCS["axes"]] == []
    [text] = re.findall(r"```rules\n(.*?)```", DOCS["checks"], re.DOTALL)
    assert len(RuleSet.parse({"rules": text}).rules) == 6


def test_the_examples_of_importing_run(server, client, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BIASLINE_URL", server.url)
    gpt2, tokenizer = network()
    (tmp_path / "valid.txt").write_text("\n".join(TEXT))
    names = {"model": gpt2, "tokenizer": tokenizer, "batches": [0], "train_step": id}
    names["trainer"] = Trainer(gpt2, TrainingArguments("out", use_cpu=True))
    names["module"] = Decoder(len(tokenizer))
    for example in re.findall(r"```python\n(.*?)```", DOCS["logging"], re.DOTALL):
        exec(example, names)
    assert client.run(names["logger"].run).step == 0
    assert "embedding_bias" in capsys.readouterr().out


def test_the_smallest_plug_in_and_the_terms_of_its_methods_are_as_documented(study):
    [example] = re.findall(r"```python\n(.*?)```", DOCS["plugins"], re.DOTALL)
    exec(example, names := {})
    assert names["spread"].compute(model(), None)["pronoun_spread"] > 0
    terms = re.findall(r"`(\$\w+)`", DOCS["plugins"])
    spec = measure("mine", methods=terms)(None).spec
    own = study.model_copy(update={"measures": [spec]})
    filled = describe(own, Signature(measure="mine", version=1))
    assert (len(filled), [text for text in filled if "$" in text]) == (10, [])


def test_every_path_that_the_architecture_names_exists():
    paths = re.findall(r"`([a-z_]+/[\w/.]*)`", DOCS["architecture"] + DOCS["contributing"])
    folders = [ROOT, *ROOT.glob("*/biasline")]
    assert len(paths) > 30
    assert [path for path in paths if not any((f / path).exists() for f in folders)] == []


def test_links_between_the_pages_lead_somewhere():
    for path in (ROOT / "README.md", *(ROOT / "docs").rglob("*.md")):
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", path.read_text()):
            linked = path.parent / target if target else path
            assert linked.exists(), target
            if anchor:
                headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
                slugs = [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
                assert anchor in slugs, anchor
