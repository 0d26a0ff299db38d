"""Which of a set of files make up which checkpoint. Files go by their paths, with `/`."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from posixpath import basename, dirname, join

from biasline.domain.corpora import TextFile
from biasline.domain.errors import DamagedError, InputError
from biasline.domain.files.encodings import Encodings, encoding_for
from biasline.domain.files.text import read_json_object
from biasline.domain.formatting import listing
from biasline.domain.importing.file_types import MODELS, TORCH_MAGIC, first_bytes, kind_of
from biasline.domain.importing.options import DEFAULTS, ReadingOptions
from biasline.domain.importing.unsupported import NOT_READ, find_unread

Files = Mapping[str, Path]

CONFIG, TRAINER_STATE, VOCABULARY = "config.json", "trainer_state.json", "vocabulary"
TRAINER_ARGUMENTS = "training_args.bin"
ADAPTER_CONFIG = "adapter_config.json"
ADAPTER_WEIGHTS = ("adapter_model.safetensors", "adapter_model.bin")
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
CHAT_TEMPLATE = "chat_template.jinja"
TOKENIZER_PARTS = (
    CHAT_TEMPLATE,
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
    "Biasline reads PyTorch and safetensors checkpoints, Hugging Face folders and adapters, "
    "vectors in the formats of word2vec and GloVe, and zip or tar archives of them"
)

WEIGHTS = re.compile(
    r"\.(pt|pth|bin|ckpt|safetensors|npy|vec|gguf|pth?\.tar)(\.(gz|xz|bz2))?$", re.IGNORECASE
)
_SHARD = re.compile(r"(.+)-\d+-of-(\d+)(\.\w+)")
_INDEX = ".index.json"
STANDARD = ("model.safetensors", "pytorch_model.bin")
_VOCABULARY = re.compile(
    r"(.*vocab.*|words|dict(ionary)?|itos|idx2word|word2idx)\.(txt|json|tsv|csv)(\.(gz|xz|bz2))?"
    r"|(.*\.)?vocab",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Candidate:
    """One checkpoint's files. `companions` are by role: `VOCABULARY`, or a Hugging Face name.

    `rivals` are further sets of weights that stand for the same checkpoint. `base` is the model
    in an adapter's own folder, to which transformers applies it.
    """

    name: str
    weights: tuple[TextFile, ...] = ()
    companions: dict[str, TextFile] = field(default_factory=dict)
    index: TextFile | None = None
    problem: InputError | None = None
    rivals: tuple["Candidate", ...] = ()
    base: "Candidate | None" = None

    @property
    def files(self) -> list[TextFile]:
        own = [*self.weights, *filter(None, [self.index]), *self.companions.values()]
        others = (*self.rivals, *filter(None, [self.base]))
        return own + [file for other in others for file in other.files]

    @property
    def main_file(self) -> str:
        """The name by which this set of weights is chosen."""
        return basename((self.index or self.weights[0]).name)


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
    named = {
        name: TextFile(path, name, encoding_for(options.encodings, name))
        for name, path in files.items()
        if not IGNORED.search(name)
    }
    standard: dict[str, list[TextFile]] = defaultdict(list)
    for name, file in named.items():
        if basename(whole_name(name)) in (*STANDARD, *ADAPTER_WEIGHTS):
            standard[dirname(name)].append(file)
    unread = list(find_unread(named.values(), standard))
    taken = {file.name for each in unread for file in each.files}
    folders: dict[str, dict[str, TextFile]] = defaultdict(dict)
    groups: dict[str, list[TextFile]] = defaultdict(list)
    for name, file in named.items():
        if name in taken:
            continue
        if file in standard.get(dirname(name), ()):
            kind = ADAPTER_WEIGHTS if basename(name) in ADAPTER_WEIGHTS else STANDARD
            groups[join(dirname(name), kind[0])].append(file)
        elif _holds_weights(file):
            groups[whole_name(name)].append(file)
        else:
            folders[dirname(name)][basename(name)] = file
    chosen, spare = given_companions(given or {}, options.encodings), _spare_vectors(groups)
    found: dict[str, Candidate] = {}
    for whole, parts in groups.items():
        if whole in spare:
            continue
        companions = _companions(folders, whole)
        if chosen.keys() & {*TOKENIZERS}:
            companions = {
                r: f for r, f in companions.items() if r in (CONFIG, ADAPTER_CONFIG, *_TRAINERS)
            }
        folder = dirname(whole) * (basename(whole) in (*STANDARD, *ADAPTER_WEIGHTS))
        first, *rivals = _sets_of_weights(folder or whole_name(parts[0].name), parts, options)
        found[whole] = replace(first, companions=companions | chosen, rivals=tuple(rivals))
    candidates = _with_adapters(found, folders)
    refused = [each for each in unread if each.problem]
    candidates += [Candidate(u.name, (u.files[0],), problem=u.problem) for u in refused]
    occupied = [*found, *groups, *(each.files[0].name for each in refused)]
    return candidates + list(_without_weights(folders, occupied))


def only_candidate(candidates: Sequence[Candidate], source: object, advice: str) -> Candidate:
    """A Trainer's output folder holds the final model, and the earlier ones below it."""
    if not candidates:
        raise InputError(f"There is no checkpoint in {source}; {WHAT_IS_READ}.")
    top = min(candidates, key=lambda candidate: len(candidate.name))
    if any(c is not top and not c.name.startswith(f"{top.name}/") for c in candidates):
        names = listing([candidate.name for candidate in candidates], 3)
        raise InputError(f"{source} holds several checkpoints ({names}); {advice}.")
    return top


def _with_adapters(
    found: dict[str, Candidate], folders: Mapping[str, dict[str, TextFile]]
) -> list[Candidate]:
    """A model beside an adapter is its base, and is never measured as if it were the fine-tune."""
    for folder, here in folders.items():
        if (config := here.get(ADAPTER_CONFIG)) is None:
            continue
        adapter, model = (join(folder, names[0]) for names in (ADAPTER_WEIGHTS, STANDARD))
        base = found.pop(model, None)
        if adapter in found:
            base = base and replace(base, name=model)
            found[adapter] = replace(found[adapter], base=base)
        else:
            name = folder or config.name
            problem = DamagedError(f"{name} has no {ADAPTER_WEIGHTS[0]}; add its weights.")
            found[adapter] = Candidate(name, (config,), problem=problem)
    return list(found.values())


def _spare_vectors(groups: Mapping[str, list[TextFile]]) -> set[str]:
    """The arrays that gensim saves beside a model, and a model whose .vec file is there too."""
    spare = set()
    for name, (file, *_) in groups.items():
        owners = [name.rsplit(".", dots)[0] for dots in (2, 3) if name.endswith(".npy")]
        if any(kind_of(groups[owner][0].path) == "gensim" for owner in groups.keys() & {*owners}):
            spare.add(name)
        if f"{name.rpartition('.')[0]}.vec" in groups and kind_of(file.path) in NOT_READ:
            spare.add(name)
    return spare


def _holds_weights(file: TextFile) -> bool:
    name = basename(file.name)
    if name == TRAINER_ARGUMENTS:
        return False
    if WEIGHTS.search(name.removesuffix(_INDEX)):
        return True
    kind = "other" if name.endswith(".json") else kind_of(file.path)
    if kind == "pickle":  # any other pickle in a training folder is no model
        return TORCH_MAGIC in first_bytes(file.path)[:32]
    return kind in MODELS


def _sets_of_weights(label: str, parts: list[TextFile], options: ReadingOptions) -> list[Candidate]:
    """Each whole file and each save's shards among `parts`, or only the one that the user chose."""
    indexes = {whole_name(file.name): file for file in parts if file.name.endswith(_INDEX)}
    saves: dict[tuple[str, str], dict[str, TextFile]] = defaultdict(dict)
    sets = []
    for file in sorted(parts, key=lambda file: file.name):
        whole, shard = whole_name(file.name), _SHARD.fullmatch(basename(file.name))
        if shard:  # an index says which shards belong together; without one, their number does
            saves[whole, "" if whole in indexes else shard[2]][shard[0]] = file
        elif file.name == whole:
            sets.append(Candidate(label, (file,)))
    sets += [_sharded(label, own, indexes.get(whole)) for (whole, _), own in saves.items()]
    sets = sets or [_sharded(label, {}, parts[0])]
    wanted = basename(options.weights or "")
    chosen = [each for each in sets if any(basename(f.name) == wanted for f in each.files)]
    fetched = [s for s in sets if any(kind_of(f.path) != "lfs-pointer" for f in s.weights)]
    return chosen or fetched or sets[:1]


def _sharded(label: str, shards: dict[str, TextFile], index: TextFile | None) -> Candidate:
    try:
        wanted = _indexed_shards(index) if index else _numbered_shards(min(shards))
        if absent := [name for name in wanted if name not in shards]:
            noun = "shard" if len(absent) == 1 else "shards"
            raise DamagedError(
                f"{label} lacks the {noun} {listing(absent, 4)}; add what is missing."
            )
    except InputError as error:
        return Candidate(label, tuple(shards.values()), index=index, problem=error)
    return Candidate(label, tuple(shards[name] for name in wanted), index=index)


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
        if folder == dirname(whole) and basename(whole) in (*STANDARD, *ADAPTER_WEIGHTS):
            own = [*_TRAINERS, *[ADAPTER_CONFIG] * (basename(whole) in ADAPTER_WEIGHTS)]
            found |= {name: here[name] for name in own if name in here}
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
