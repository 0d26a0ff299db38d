"""Making the content of a tokenizer.json from a tokenizer's older files."""

import json
import shutil
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sentencepiece import SentencePieceProcessor

from biasline.corpus.vocabulary import Vocabulary
from biasline.domain.corpora import TextFile
from biasline.domain.errors import InputError
from biasline.domain.files.text import read_json_object, read_text
from biasline.domain.importing.layouts import TOKENIZER_PARTS, TOKENIZERS
from biasline.models.libraries import require_libraries

SETTINGS = ("special_tokens_map.json", "tokenizer_config.json")

_PLAIN_SENTENCEPIECE = "tokenizer.model"
"""Its ids are SentencePiece's own. Under the other names, a model's class may shift them."""
_SAMPLE = "the receptionist said that she was late, and he thanked the nurse."
_UNSAFE = ("_file", "_files", "_path", "auto_map", "vocab", "merges", "inputs")


def convert_tokenizer(
    files: Mapping[str, TextFile], config: Mapping[str, Any] | None, settings: Mapping[str, Any]
) -> tuple[dict[str, Any], dict[str, str]]:
    """The definition, and the special tokens that only these files name.

    transformers builds the tokenizer, from clean copies that name no other file or code.
    """
    require_libraries("transformers", "sentencepiece", "protobuf")
    from transformers import AutoTokenizer, PreTrainedTokenizerFast

    from biasline.models.checkpoints.huggingface import parse_config, quietly

    main = next(name for name in TOKENIZERS if name in files)
    if main == "vocab.json" and "merges.txt" not in files:
        raise InputError(f"{files[main].name} needs its merges.txt; add that file.")
    original = _sentencepiece(files[main]) if main.endswith(".model") else None
    reader: Any = AutoTokenizer
    options: dict[str, Any] = {}
    with TemporaryDirectory() as folder:
        _copy(files, Path(folder))
        if original and main == _PLAIN_SENTENCEPIECE:
            # The class that goes with the model would impose its own algorithm and spacing.
            reader, options = PreTrainedTokenizerFast, _unnamed_tokens(original, settings)
        else:
            options["config"] = parse_config(config or {"model_type": _usual_model(main)}, "")
        if main == "vocab.txt" and "do_lower_case" not in settings:
            # BERT's tokenizer lower-cases unless its settings say otherwise, even if it is cased.
            pieces = read_text(files[main].path, files[main].name).split("\n")
            options["do_lower_case"] = Vocabulary(pieces).uncased
        with quietly():
            made = reader.from_pretrained(
                folder, **options, trust_remote_code=False, local_files_only=True
            ).backend_tokenizer
    found = made.encode(_SAMPLE, add_special_tokens=False).ids
    if original and not _cuts_alike(original, [made.id_to_token(row) for row in found]):
        raise InputError(
            f"transformers cuts text otherwise than {files[main].name} does, so the numbers would "
            "be wrong; give the model's tokenizer.json."
        )
    return json.loads(made.to_str()), {k: v for k, v in options.items() if k.endswith("_token")}


def _copy(files: Mapping[str, TextFile], folder: Path) -> None:
    for name in files.keys() & {*TOKENIZERS, *TOKENIZER_PARTS}:
        file, copy = files[name], folder / name
        if name in SETTINGS:
            settings = read_json_object(file.path, file.name)
            copy.write_text(
                json.dumps({k: v for k, v in settings.items() if not k.endswith(_UNSAFE)})
            )
        elif name.endswith(".model"):
            shutil.copyfile(file.path, copy)
        else:
            copy.write_bytes(read_text(file.path, file.name).rstrip("\n").encode() + b"\n")


def _sentencepiece(file: TextFile) -> Any:
    try:
        return SentencePieceProcessor(model_file=str(file.path))
    except (OSError, RuntimeError):
        raise InputError(
            f"{file.name} is cut short, or is no SentencePiece model (Llama 3's is tiktoken's); "
            "copy it again, or give the model's tokenizer.json."
        ) from None


def _unnamed_tokens(original: Any, settings: Mapping[str, Any]) -> dict[str, str]:
    """SentencePiece's own special tokens, for the roles that the settings leave open."""
    rows = {"bos": original.bos_id(), "eos": original.eos_id(), "unk": original.unk_id()}
    return {
        f"{role}_token": original.id_to_piece(row)
        for role, row in rows.items()
        if row >= 0 and not settings.get(f"{role}_token")
    }


def _cuts_alike(original: Any, pieces: list[str]) -> bool:
    return [original.piece_to_id(piece) for piece in pieces] == list(original.encode(_SAMPLE))


def _usual_model(main: str) -> str:
    """For a tokenizer that comes with a bare matrix, and so with no configuration."""
    kinds = {"vocab.txt": "bert", "vocab.json": "gpt2", "spiece.model": "albert"}
    return kinds.get(main, "xlm-roberta")
