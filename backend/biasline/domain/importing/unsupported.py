"""Formats that Biasline knows but does not read, each with a way to one that it does."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from posixpath import basename, dirname

from biasline.domain.corpora import TextFile
from biasline.domain.errors import InputError
from biasline.domain.importing.file_types import Kind

_BESIDE_A_MODEL = re.compile(r"global_step\d+|pytorch_model_fsdp(_\d+)?")

MERGE_IT = (
    "save the model with `model.merge_and_unload().save_pretrained(NEW_FOLDER)`, and give the new "
    "folder with the tokenizer"
)
UNSAVED_ADAPTER = (
    "holds a PEFT adapter's weights, such as LoRA's, without their adapter_config.json; save it "
    "with `model.save_pretrained(NEW_FOLDER)`, and give that folder"
)
ZERO_3 = (
    "holds DeepSpeed ZeRO-3 shards, which Biasline does not read; join them with the script that "
    "DeepSpeed saves with them (`python zero_to_fp32.py . joined`), and give what it writes"
)
AWD_LSTM = (
    "is an AWD-LSTM, which Biasline does not run; for the embedding measures, save its input "
    "embedding alone (`torch.save({'vectors': state_dict['%s']}, 'vectors.pt')`) and give that "
    "with its word list"
)
_SHARDS = {
    re.compile(r"(bf16_)?zero_pp_rank_\d+_?mp_rank_\d+_model_states\.pt"): ZERO_3,
    re.compile(r".*\.distcp"): (
        "is a distributed checkpoint (.distcp), which Biasline does not read; join it with `python "
        "-m torch.distributed.checkpoint.format_utils dcp_to_torch FOLDER model.pt`, and give that"
    ),
}
NOT_READ: dict[Kind, str] = {
    "fasttext": (
        "is in fastText's own binary format; give the .vec file that goes with it, or write one "
        "with `gensim.models.fasttext.load_facebook_vectors(FILE)"
        ".save_word2vec_format('model.vec')`"
    ),
    "gensim": (
        "is one of gensim's own models, which cannot be read without running code; write its "
        "vectors with `model.wv.save_word2vec_format('model.vec')` (for KeyedVectors, without "
        "`.wv`), and give that file"
    ),
    "gguf": "is a GGUF file; give the model's safetensors or PyTorch weights",
    "bundle": "is a bundle of results, which has no weights; import it by itself",
    "zip": "is an archive inside an archive; unpack it first",
    "tar": "is an archive inside an archive; unpack it first",
}


@dataclass(frozen=True)
class Unread:
    """One checkpoint in several `files`, of which the first is enough to tell what it is."""

    name: str
    files: list[TextFile]
    problem: InputError | None  # None where the same model also lies there in a form that is read


def find_unread(
    files: Collection[TextFile], models: Mapping[str, list[TextFile]]
) -> Iterator[Unread]:
    """Sharded training state. `models` are Hugging Face weights, by their folder."""
    shards = defaultdict(list)
    for file in files:
        folder, name = dirname(file.name), basename(file.name)
        for pattern, advice in _SHARDS.items():
            if pattern.fullmatch(name):
                shards[folder, advice].append(file)
    for (folder, advice), own in shards.items():
        inner, above = basename(folder), dirname(folder)
        is_part = bool(_BESIDE_A_MODEL.fullmatch(inner))
        is_spare = inner.startswith("optimi") or folder in models or (is_part and above in models)
        name = above if is_part and basename(above).startswith("checkpoint-") else folder
        name = name or own[0].name
        yield Unread(name, own, None if is_spare else InputError(f"{name} {advice}."))
