"""`biasline translation train` and `add`: sending the files and the request to the server."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from biasline.cli.sources import as_path
from biasline.cli.terminal import bars, err, print_ids
from biasline.cli.training import upload
from biasline.cli.waiting import wait_for
from biasline.client import Client
from biasline.corpus.parallel.challenge_sets import WINOMT_FILES, read_challenge_set
from biasline.domain.errors import BiaslineError, InputError
from biasline.domain.files.encodings import Encodings
from biasline.domain.studies.study import ACTIVE, Study
from biasline.domain.translation.languages import GENDERED, language_of, parse_columns
from biasline.domain.translation.requests import FILE_LIMIT, SystemRequest, TrainingRequest

Sources = dict[str, str | list[Path] | Path | None]


@dataclass(frozen=True)
class Texts:
    """Paths or names, as they were typed."""

    corpus: Sequence[str]
    test: Sequence[str]
    challenge: str | None
    columns: str | None
    encodings: Encodings

    def fields(self) -> dict[str, Any]:
        """How the server is to read the files."""
        parse_columns(self.columns)
        return {"columns": self.columns, "encodings": self.encodings}

    def sources(self) -> Sources:
        challenge: str | list[Path] | None = self.challenge
        if folder := as_path(self.challenge):
            read_challenge_set(folder, self.encodings)
            challenge = [folder / name for name in WINOMT_FILES if (folder / name).exists()]
        return {"corpus": _found(self.corpus), "test": _found(self.test), "challenge": challenge}


def _found(given: Sequence[str]) -> str | list[Path] | None:
    if len(given) == 1 and as_path(given[0]) is None:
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


def run_training(texts: Texts, wait: bool, **fields: Any) -> None:
    sources, fields = texts.sources(), fields | texts.fields()
    TrainingRequest.parse(fields | _stand_ins(sources)).arms()
    _submit(
        sources, wait, lambda c, sent: c.train_translators(TrainingRequest.parse(fields | sent))
    )


def run_adding(source: str, texts: Texts, wait: bool, **fields: Any) -> None:
    sources, fields = texts.sources(), fields | texts.fields()
    if source.startswith(("hf:", "https://")):
        fields["model"] = source
    elif Path(source).is_file():
        sources["upload"] = Path(source)
    else:
        raise InputError(f"There is no file {source}; check the path, or write hf:OWNER/NAME.")
    SystemRequest.parse(fields | _stand_ins(sources)).check()
    if fields["language"]:
        language_of(fields["language"], GENDERED)
    _submit(
        sources, wait, lambda client, sent: client.score_system(SystemRequest.parse(fields | sent))
    )


def _stand_ins(sources: Sources) -> dict[str, str | None]:
    """So that whatever can be checked here is checked before the first byte is sent."""
    return {name: "given" if source else None for name, source in sources.items()}


def _submit(sources: Sources, wait: bool, ask: Callable[[Client, dict[str, Any]], Study]) -> None:
    with Client() as client:
        client.me()
        keys: list[str] = []

        def send(source: str | list[Path] | Path | None) -> Any:
            if isinstance(source, Path):
                keys.append(upload(client, source))
                return keys[-1]
            return list(map(send, source)) if isinstance(source, list) else source

        try:
            sent = {name: send(source) for name, source in sources.items()}
            with bars() as progress:
                progress.show("Checking the text", 0, None)
                study = ask(client, sent)
        except (BiaslineError, KeyboardInterrupt):
            with suppress(BiaslineError):
                for key in keys:
                    client.discard_upload(key)
            raise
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
