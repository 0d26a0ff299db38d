"""Which of a set of files make up which checkpoint. Files go by their paths, with `/`."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from posixpath import basename, dirname, join

from biasline.domain.corpora import TextFile
from biasline.domain.encodings import Encodings, encoding_for
from biasline.domain.errors import DamagedError, InputError
from biasline.domain.importing.file_kinds import MODELS, TORCH_MAGIC, first_bytes, kind_of
from biasline.domain.importing.options import DEFAULTS, ReadingOptions
from biasline.domain.textfiles import read_json_object
from biasline.domain.wording import listing

Files = Mapping[str, Path]

CONFIG, TRAINER_STATE, VOCABULARY = "config.json", "trainer_state.json", "vocabulary"
TRAINER_ARGUMENTS = "training_args.bin"
_TRAINERS = (TRAINER_STATE, TRAINER_ARGUMENTS)
TOKENIZERS = (
    "tokenizer.json",
    "vocab.json",
    "vocab.txt",
    "tokenizer.model",
    "spiece.model",
    "sentencepiece.bpe.model",
)
"""Any one of these makes a tokenizer; `TOKENIZER_PARTS` go with it."""
TOKENIZER_PARTS = (
    "merges.txt",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
)
IGNORED = re.compile(
    r"(^|/)(\.[^/]*|__MACOSX|__pycache__|tmp-checkpoint-\d+|wandb|onnx|coreml|openvino)(/|$)"
    r"|(^|/)(optimi[sz]er|scheduler|scaler|rng_state|random_states|events\.out)[^/]*$"
    r"|(^|/)training_args(?!\.bin$)[^/]*$"
    r"|optim_states\.pt$|\.(tmp|part|partial|incomplete|lock|h5|msgpack|ot|onnx|tflite|py|md|log)$"
)
"""Paths that hold nothing to measure. The browser uses this too, so it is also valid JavaScript."""

WHAT_IS_READ = (
    "Biasline reads PyTorch and safetensors checkpoints, Hugging Face folders, vectors in the "
    "formats of word2vec and GloVe, and zip or tar archives of them"
)

_WEIGHTS = re.compile(
    r"\.(pt|pth|bin|ckpt|safetensors|npy|vec|gguf|pth?\.tar)(\.(gz|xz|bz2))?$", re.IGNORECASE
)
_SHARD = re.compile(r"(.+)-\d+-of-(\d+)(\.\w+)")
_INDEX = ".index.json"
_STANDARD = ("model.safetensors", "pytorch_model.bin")  # in the order of preference
_VOCABULARY = re.compile(
    r"(.*vocab.*|words|dict(ionary)?|itos|idx2word|word2idx)\.(txt|json|tsv)(\.(gz|xz|bz2))?"
    r"|(.*\.)?vocab",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Candidate:
    """One checkpoint's files. `companions` are by role: `VOCABULARY`, or a Hugging Face name."""

    name: str
    weights: tuple[TextFile, ...] = ()
    companions: dict[str, TextFile] = field(default_factory=dict)
    index: TextFile | None = None
    problem: InputError | None = None

    @property
    def files(self) -> list[TextFile]:
        return [*self.weights, *filter(None, [self.index]), *self.companions.values()]


def is_companion(name: str) -> bool:
    """Whether a file of this name can belong to a checkpoint beside or below it."""
    known = (CONFIG, *_TRAINERS, *TOKENIZERS, *TOKENIZER_PARTS)
    return name in known or bool(_VOCABULARY.fullmatch(name))


def whole_name(name: str) -> str:
    """The file that a shard or an index stands for; any other file is its own."""
    shard = _SHARD.fullmatch(name)
    return shard[1] + shard[3] if shard else name.removesuffix(_INDEX)


def natural_order(name: str) -> list[str | float]:
    """A sort key under which `checkpoint-900` comes before `checkpoint-1000`."""
    parts = re.split(r"([0-9]+(?:\.[0-9]+)?)", name)
    return [float(part) if index % 2 else part for index, part in enumerate(parts)]


def find_candidates(
    files: Files, given: Files | None = None, options: ReadingOptions = DEFAULTS
) -> list[Candidate]:
    """The checkpoints among `files`, in their order. `given` companions replace those found."""
    folders: dict[str, dict[str, TextFile]] = defaultdict(dict)
    groups: dict[str, list[TextFile]] = defaultdict(list)
    for name, path in files.items():
        if IGNORED.search(name):
            continue
        file = TextFile(path, name, encoding_for(options.encodings, name))
        if _holds_weights(file):
            groups[whole_name(name)].append(file)
        else:
            folders[dirname(name)][basename(name)] = file
    chosen = given_companions(given or {}, options.encodings)
    candidates = []
    for whole, parts in groups.items():
        folder, name = dirname(whole), basename(whole)
        if name in _STANDARD[1:] and join(folder, _STANDARD[0]) in groups:
            continue  # the same model a second time
        companions = _companions(folders, whole)
        if chosen.keys() & {*TOKENIZERS}:
            companions = {r: f for r, f in companions.items() if r in (CONFIG, *_TRAINERS)}
        label = folder if folder and name in _STANDARD else whole
        candidates.append(_candidate(label, parts, companions | chosen))
    return candidates + list(_without_weights(folders, groups))


def _holds_weights(file: TextFile) -> bool:
    name = basename(file.name)
    if name == TRAINER_ARGUMENTS:
        return False
    if _WEIGHTS.search(name.removesuffix(_INDEX)):
        return True
    kind = "other" if name.endswith(".json") else kind_of(file.path)
    if kind == "pickle":  # any other pickle in a training folder is no model
        return TORCH_MAGIC in first_bytes(file.path)[:32]
    return kind in MODELS


def _candidate(label: str, parts: list[TextFile], companions: dict[str, TextFile]) -> Candidate:
    index = next((file for file in parts if file.name.endswith(_INDEX)), None)
    shards = {basename(f.name): f for f in parts if _SHARD.fullmatch(basename(f.name))}
    if single := [file for file in parts if file is not index and file not in shards.values()]:
        return Candidate(label, (single[0],), companions)
    try:
        wanted = _indexed_shards(index) if index else _numbered_shards(min(shards))
        if absent := [name for name in wanted if name not in shards]:
            noun = "shard" if len(absent) == 1 else "shards"
            raise DamagedError(
                f"{label} lacks the {noun} {listing(absent, 4)}; add what is missing."
            )
    except InputError as error:
        return Candidate(label, tuple(shards.values()), companions, index, error)
    return Candidate(label, tuple(shards[name] for name in wanted), companions, index)


def _indexed_shards(index: TextFile) -> list[str]:
    listed = read_json_object(index.path, index.name).get("weight_map")
    if not listed or not isinstance(listed, dict):
        raise DamagedError(f"{index.name} lists no shards under weight_map; copy it again.")
    return sorted({str(name)[:200] for name in listed.values()})


def _numbered_shards(example: str) -> list[str]:
    stem, count, suffix = re.findall(_SHARD, example)[0]
    numbers = range(1, min(max(int(count), 1), 10_000) + 1)
    return [f"{stem}-{number:0{len(count)}d}-of-{count}{suffix}" for number in numbers]


def _companions(folders: Mapping[str, dict[str, TextFile]], whole: str) -> dict[str, TextFile]:
    """Each from the nearest folder that has it; the trainer's files only from the model's own."""
    found: dict[str, TextFile] = {}
    stem = basename(whole).partition(".")[0]
    for folder in _upwards(dirname(whole)):
        here = folders.get(folder, {})
        if folder == dirname(whole) and basename(whole) in _STANDARD:
            found |= {name: here[name] for name in _TRAINERS if name in here}
        if CONFIG in here:
            found.setdefault(CONFIG, here[CONFIG])
        if here.keys() & {*TOKENIZERS} and not found.keys() & {*TOKENIZERS}:
            found |= {n: f for n, f in here.items() if n in (*TOKENIZERS, *TOKENIZER_PARTS)}
        lists = [name for name in here if _VOCABULARY.fullmatch(name)]
        own = [n for n in lists if re.match(rf"{re.escape(stem)}[._-]", n)]
        own += [n for n in here if n == f"{stem}.txt" and whole.endswith(".npy")]
        best = own or [name for name in lists if name == "vocab.txt"] or lists
        if len(best) == 1:  # of several, none is guessed
            found.setdefault(VOCABULARY, here[best[0]])
    return found


def given_companions(given: Files, encodings: Encodings | None = None) -> dict[str, TextFile]:
    """A file that has no Hugging Face name is the vocabulary, and `vocab.*` may be either."""
    found = {}
    for name, path in given.items():
        role, file = basename(name), TextFile(path, name, encoding_for(encodings or {}, name))
        if role in (CONFIG, *TOKENIZERS, *TOKENIZER_PARTS):
            found[role] = file
        if role not in found or role.startswith("vocab."):
            found[VOCABULARY] = file
    return found


def _upwards(folder: str) -> Iterator[str]:
    yield folder
    while folder != (folder := dirname(folder)):
        yield folder


def _without_weights(
    folders: Mapping[str, dict[str, TextFile]], weights: Iterable[str]
) -> Iterator[Candidate]:
    """A Trainer checkpoint whose weights were never copied must not vanish unmentioned."""
    occupied = {folder for name in weights for folder in _upwards(dirname(name))}
    for folder, here in folders.items():
        if folder not in occupied and re.fullmatch(r"checkpoint-\d+", basename(folder)):
            problem = DamagedError(f"{folder} has no model.safetensors; add its weights.")
            kept = {name: file for name, file in here.items() if name == CONFIG}
            yield Candidate(folder, companions=kept or dict([min(here.items())]), problem=problem)
