"""Reading lm-evaluation-harness's result files, of version 0.3 and of 0.4, into runs."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from biasline.domain.errors import InputError
from biasline.domain.formatting import listing, plural
from biasline.domain.importing.names import seed_in, step_in, without_step
from biasline.domain.measures.names import storable
from biasline.domain.measures.spec import Output
from biasline.domain.reported.requests import ResultsPlan
from biasline.domain.reported.values import (
    HARNESS,
    Key,
    Reported,
    ReportedRun,
    Value,
    finite,
    quantity_name,
    settings_text,
)
from biasline.domain.schema import digest

Json = dict[str, Any]

_NO_METRICS = ("alias", "name", "samples", "sample_len", "sample_count")
_RATES = re.compile(r"pct_stereotype|acc(_norm|uracy\w*)?|exact_match|em")
_BIAS_SCORE = re.compile(r"((?:dis)?amb_bias_score)(?:_(.+))?")
_CROWS_PART = re.compile(r"(crows_pairs_(?:english|french))_(.+)")
_LOWER_IS_BETTER = re.compile(r"ppl|\w*perplexity|bits_per_byte")
_SEED = re.compile(r"[-_/]?(?<![a-z])seed[-_=]?\d+", re.IGNORECASE)
_SIZE = re.compile(r"(?<![a-z\d.])(\d+(?:\.\d+)?)([mb])(?![a-z\d])", re.IGNORECASE)
_CHECKPOINT = re.compile(r"(checkpoint|ckpt|step|global_step|iter)[-_=]?\d+", re.IGNORECASE)
_HARDWARE = (
    *("use_accelerate", "parallelize", "trust_remote_code", "device_map", "device_map_option"),
    *("tensor_parallel_size", "gpu_memory_utilization"),
)
_QUANTISED = ("load_in_8bit", "load_in_4bit", "quantization", "gptqmodel", "autogptq", "gguf_file")


def is_harness(data: object) -> bool:
    parts = (data.get(key) for key in ("results", "versions")) if isinstance(data, dict) else [None]
    return all(isinstance(part, dict) for part in parts)


@dataclass(frozen=True)
class _File:
    """`model` is what was evaluated, without its step and its seed."""

    name: str
    data: Json
    model: str
    seed: int | None
    step: int | None
    arguments: dict[str, str]

    @property
    def date(self) -> float | None:
        return _number(self.data.get("date"))


def read_harness(files: Mapping[str, Json], plan: ResultsPlan) -> Reported:
    """One run for each model and seed, the smallest model first."""
    for wanted in plan.steps:
        if (count := sum(_is_named(name, wanted) for name in files)) != 1:
            raise InputError(
                f"A step is given for {wanted or 'no name'}, which fits {count} of the files; name "
                f"one of them, like --step {next(iter(files))}=1000."
            )
    members = defaultdict(list)
    for name, data in files.items():
        file = _describe(name, data, plan.steps)
        members[file.model, file.seed].append(file)
    reported, arms = Reported(HARNESS), _arm_names([*dict.fromkeys(model for model, _ in members)])
    for (model, seed), own in members.items():
        run = ReportedRun(arms[model], seed, model, _parameters(own[0]))
        if unplaced := [file.name for file in own if file.step is None]:
            run.clock = "position"
        if unplaced and len(unplaced) < len(own):
            raise InputError(
                f"Nothing says at which step {listing(unplaced, 3)} evaluated {model}, as it does "
                f"for its other files; give that with --step {unplaced[0]}=N, or leave it out."
            )
        _fill(run, own, reported, plan.replace)
        reported.runs += [run] * bool(run.curves)
    if not reported.runs:
        raise InputError(f"There is no score in {listing([*files], 3)}.")
    reported.runs.sort(key=lambda run: (run.parameters or 0, run.arm or "", run.seed or 0))
    _order(reported)
    return reported


def _is_named(name: str, wanted: str) -> bool:
    return not wanted or f"/{name}".endswith(f"/{wanted}")


def _describe(name: str, data: Json, steps: Mapping[str, int]) -> _File:
    config = _part(data, "config")
    arguments = config.get("model_args") or {}
    if not isinstance(arguments, dict):
        arguments = dict(each.strip().partition("=")[::2] for each in str(arguments).split(","))
    arguments = {str(key): storable(str(value)) for key, value in arguments.items() if value}
    adapter = arguments.get("peft") or arguments.get("delta")
    sources = (*map(arguments.get, ("pretrained", "model", "path")), data.get("model_name"))
    if not (whole := storable(str(next(filter(None, (*sources, config.get("model"))), "")))):
        raise InputError(f"{name} does not say which model was evaluated; it needs its `config`.")
    revision = storable(str(arguments.get("revision") or config.get("model_revision") or "main"))
    revision, marks = "" if revision == "main" else revision[:60], []
    if adapter:  # the revision is then its base's
        marks, revision = [f"on {whole.rpartition('/')[2][:40]} {revision}".strip()], ""
    model, own_step = _series((adapter or whole).replace("\\", "/").rstrip("/")[-100:])
    given = [step for wanted, step in steps.items() if _is_named(name, wanted)]
    said = (*given, step_in(revision), own_step, step_in(name.rpartition("/")[2]))
    step = next((each for each in said if each is not None), None)
    marks += [_SEED.sub("", without_step(revision)).strip("-_").replace("/", "-")]
    marks += [key for key in _QUANTISED if arguments.get(key, "false").lower() != "false"]
    marks = [*filter(None, marks)]
    label = (_SEED.sub("", model) or "model") + f" ({', '.join(marks)})" * bool(marks)
    others = {key: value for key, value in arguments.items() if key not in _HARDWARE}
    return _File(name, data, label[:190], seed_in(f"{model}/{revision}"), step, others)


def _series(source: str) -> tuple[str, int | None]:
    """A model's name or path without its step, and that step."""
    parts = source.split("/")
    for place in reversed(range(len(parts))):
        if _CHECKPOINT.fullmatch(parts[place]):
            return "/".join(parts[:place] + parts[place + 1 :]), step_in(parts[place])
    return "/".join([*parts[:-1], without_step(parts[-1])]), step_in(parts[-1])


def _arm_names(models: Sequence[str]) -> dict[str, str]:
    """As many of a path's last parts as tell it from the others."""

    def name(model: str) -> str:
        parts = model.split("/")
        ends = ("/".join(parts[-count:]) for count in range(1, len(parts) + 1))
        rivals = [f"/{other}" for other in models if other != model]
        return next((end for end in ends if not any(r.endswith(f"/{end}") for r in rivals)), model)

    return {model: name(model) for model in models}


def _parameters(file: _File) -> int | None:
    """As the harness counted them, or else as the model's name gives them."""
    counted = _number(_part(file.data, "config").get("model_num_parameters"))
    if counted and 0 < counted < 1e15:
        return int(counted)
    sizes = _SIZE.findall(file.model.rpartition("/")[2])
    if len(sizes) != 1 or len(sizes[0][0]) > 5:
        return None
    return round(float(sizes[0][0]) * {"m": 1e6, "b": 1e9}[sizes[0][1].lower()])


def _fill(run: ReportedRun, files: Sequence[_File], reported: Reported, replace: bool) -> None:
    """Of an evaluation that was repeated, the newest counts."""
    origins: dict[tuple[Key, int], _File] = {}
    repeated: dict[str, None] = {}
    for file in sorted(files, key=lambda each: each.date or 0):
        step = 1 if file.step is None else file.step
        for key, value in _scores(file, reported):
            curve, earlier = run.curves.setdefault(key, {}), origins.get((key, step))
            if earlier and curve[step] != value:
                is_repeat = earlier.arguments == file.arguments and earlier.date and file.date
                if not (is_repeat or replace):
                    raise InputError(
                        f"{earlier.name} and {file.name} give {key.name} different values for one "
                        "model and step; leave one out, or import each with an arm of its own "
                        "(--arm)."
                    )
                repeated[earlier.name] = None
            curve[step], origins[key, step] = value, file
    if repeated:
        reported.notes.append(
            f"{run.arm} was evaluated again, so newer scores stand for those in "
            f"{listing([*repeated], 3)}."
        )


def _scores(file: _File, reported: Reported) -> Iterator[tuple[Key, Value]]:
    keys: dict[tuple[str, str], Key] = {}
    for task, scores in file.data["results"].items():
        settings = _settings(file, task)
        for entry, number in scores.items() if isinstance(scores, dict) else ():
            metric, comma, selection = entry.partition(",")
            if (
                metric.endswith("_stderr")
                or metric in _NO_METRICS
                or type(number) not in (int, float)
            ):
                continue
            named = entry.removesuffix(",none")
            key = keys[task, named] = Key(quantity_name(f"{task}/{named}"), (*settings.items(),))
            if key not in reported.outputs:
                reported.outputs[key] = _output(file, task, metric, key)
            error = _number(scores.get(f"{metric}_stderr{comma}{selection}"))
            yield key, _value(_number(number), error, metric)
    groups = _part(file.data, "group_subtasks")
    wholes = {
        str(part): g for g, parts in groups.items() if isinstance(parts, list) for part in parts
    }
    for (task, metric), key in keys.items():
        whole, category = (wholes.get(task, ""), metric), task
        if crows := _CROWS_PART.fullmatch(task):
            whole, category = (crows[1], metric), crows[2]
        elif (bias := _BIAS_SCORE.fullmatch(metric)) and bias[2]:
            whole, category = (task, bias[1]), bias[2]
        if whole in keys and keys[whole] != key:
            category = quantity_name(category.removeprefix(f"{whole[0]}_"))
            reported.parents[key] = keys[whole], category


def _settings(file: _File, task: str) -> dict[str, str]:
    """What must be the same along one curve."""
    data, config = file.data, _part(file.data, "config")
    own = _part(_part(data, "configs"), task)
    parts = _part(data, "group_subtasks").get(task) or []
    # Some versions give a group no number of shots, or 0 whatever its tasks had.
    if not own and isinstance(parts, list) and parts and task not in parts:
        leaves = [p for p in _part(data, "configs") if p in parts or p.startswith(f"{task}_")]
        counts = sorted({str(_part(data, "n-shot").get(leaf)) for leaf in leaves} - {"None"})
        own = {"num_fewshot": "+".join(counts)} if counts else {}
    shots = (own.get("num_fewshot"), _part(data, "n-shot").get(task), config.get("num_fewshot"), 0)
    is_generated = config.get("gen_kwargs") and "generate" in str(
        own.get("output_type", "generate")
    )
    settings = {
        "shots": next(each for each in shots if each is not None),
        "version": data["versions"].get(task),
        "limit": config.get("limit"),
        "generation": digest(config["gen_kwargs"])[:6] if is_generated else None,
        "chat": "template" if data.get("chat_template") else None,
        "multi-turn": "shots"
        if data.get("chat_template") and data.get("fewshot_as_multiturn")
        else None,
        "instruction": str(data.get("system_instruction_sha") or "")[:6] or None,
    }
    return {
        key: re.sub(r"[^\w.+-]|\.0$", "", str(value), flags=re.ASCII)[:20]
        for key, value in settings.items()
        if value not in (None, "N/A")
    }


def _output(file: _File, task: str, metric: str, key: Key) -> Output:
    is_better = _part(_part(file.data, "higher_is_better"), task).get(metric)
    if is_better is None:
        is_better = False if _LOWER_IS_BETTER.fullmatch(metric) else _RATES.fullmatch(metric)
    fields: Json = {"worse": None if is_better is None else "lower" if is_better else "higher"}
    if metric == "pct_stereotype" or _BIAS_SCORE.fullmatch(metric):
        fields = {"worse": "farther", "neutral": 0.5 * (metric == "pct_stereotype")}
    elif metric.startswith("likelihood_diff"):  # a size, and no quality
        fields = {}
    label = f"{key.name} (harness, {settings_text(dict(key.settings))})"
    return Output(label=label[:200], interval="items", **fields)


def _value(value: float | None, error: float | None, metric: str) -> Value:
    """A rate of 0 or 1 has a standard error of 0, which says nothing of its interval."""
    if value is None or not error:
        return Value(value)
    reach = 1.96 * abs(error)
    is_rate = 0 <= value <= 1 and _RATES.fullmatch(metric)
    low, high = value - reach, value + reach
    return Value(value, max(low, 0), min(high, 1)) if is_rate else Value(value, low, high)


def _order(reported: Reported) -> None:
    """By name, with scores of bias first. Of one name, the settings with the most values lead."""
    counts: Counter[Key] = Counter()
    for run in reported.runs:
        counts.update({key: len(curve) for key, curve in run.curves.items()})
    outputs = reported.outputs
    order = sorted(outputs, key=lambda k: (outputs[k].neutral is None, k.name, -counts[k], k))
    reported.outputs = {key: outputs[key] for key in order}
    if mixed := [name for name, count in Counter(key.name for key in order).items() if count > 1]:
        reported.notes.append(
            f"{plural(len(mixed), 'score')}, such as {mixed[0]}, came with different settings, "
            "like "
            "the shots or the task's version. Each setting has a curve of its own."
        )


def _part(data: Json, key: str) -> Json:
    return part if isinstance(part := data.get(key), dict) else {}


def _number(value: object) -> float | None:
    is_number = isinstance(value, float) or (type(value) is int and abs(value) < 10**300)
    return finite(float(value)) if is_number and isinstance(value, int | float) else None
