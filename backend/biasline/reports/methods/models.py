"""The opening of the methods paragraph: the models, their conditions and their seeds."""

import re
from collections.abc import Mapping, Sequence

from biasline.domain.formatting import compact, listing, plural
from biasline.domain.studies.run import ModelDescription, Run
from biasline.domain.studies.study import Study
from biasline.domain.translation.languages import DIRECTIONS, arrow
from biasline.domain.translation.settings import Temperature
from biasline.domain.translation.study import System

Models = Mapping[str, tuple[Study, Sequence[Run]]]
"""The runs of each arm, by its name in the paragraph."""


def language_models(models: Models) -> list[str]:
    if len(models) == 1:
        [(study, runs)] = models.values()
        details = [f"condition “{runs[0].arm}”"] * study.names_arm + _seeds(study, runs)
        return [f"We analyse {_language_model(study, runs)}{_brackets(details)}."]
    details_of = {
        name: [f"condition “{runs[0].arm}”"] * (study.names_arm and runs[0].arm not in name[1:])
        + _seeds(study, runs)
        for name, (study, runs) in models.items()
    }
    first, *others = details_of.values()
    if first and all(other == first for other in others):
        compared = f"{_all(models)}, each with {', '.join(first)}"
    else:
        compared = _all([name + _brackets(details) for name, details in details_of.items()])
    alike: dict[str, list[str]] = {}
    for name, model in models.items():
        alike.setdefault(_language_model(*model), []).append(name)
    if len(alike) == 1:
        return [f"We compare {compared}.", f"Each is {next(iter(alike))}."]
    parts = (f"{_all(names)}, {model}" for model, names in alike.items())
    if any(details_of.values()):
        return [f"We compare {compared}.", f"The models are: {'; '.join(parts)}."]
    named = [f"{model} ({', '.join(names)})" for model, names in alike.items()]
    return [f"We compare {_all(named)}."]


def training_text(study: Study) -> str | None:
    if (corpus := study.corpus) is None:
        return None
    kinds = ["generated text"] * corpus.generated + ["selected sentences"] * corpus.selected
    return f"the corpus “{corpus.name}”{_brackets(kinds)}"


def _all(names: Sequence[object] | Models) -> str:
    return listing([*names], len(names))


def _brackets(details: Sequence[str]) -> str:
    return f" ({', '.join(details)})" * bool(details)


def _seeds(study: Study, runs: Sequence[Run]) -> list[str]:
    """An imported model that stands alone is numbered 0, whatever it was trained with."""
    run = runs[0]
    if run.model and run.named_seed is None and [r.seed for r in study.arms[run.arm].runs] == [0]:
        return []
    return [f"random seed{'s' * (len(runs) > 1)} {_all([each.seed for each in runs])}"]


def _language_model(study: Study, runs: Sequence[Run]) -> str:
    run, text = runs[0], training_text(study)
    on_text = f" on {text}" * bool(text)
    if settings := run.settings:
        plan = run.timetable
        sizes = [f"{plural(settings.layers, 'layer')} of {settings.width} units", "tied embeddings"]
        sizes += [f"a vocabulary of {plan.vocabulary:,} words"] if plan else []
        planned = "a planned " * any(each.status != "finished" for each in runs)
        length = f" for {planned}{compact(plan.end.tokens or 0)} tokens" if plan else ""
        if fork := run.fork:
            length = (
                f" up to step {fork.step:,} and resumed until step {fork.until:,} ({fork.title})"
            )
        return (
            f"a word-level LSTM language model{_brackets(sizes)}, trained{on_text}{length} with a "
            f"{'sampled' if settings.negatives else 'full'} softmax and SGD at an initial learning "
            f"rate of {settings.learning_rate:g}"
        )
    if run.model is None or run.family == "unknown":
        return run.model.label if run.model else "a model"
    trained = f", fine-tuned from {run.base.removesuffix('@main')}" if run.base else ""
    trained = (trained or ", trained" * bool(text)) + on_text
    if adapter := run.model.adapter:
        trained += f" with a merged {adapter.replace('LORA', 'LoRA')} adapter"
    precision = f", with its blocks run in {run.model.dtype}" * (run.model.dtype != "float32")
    return _architecture(run.model) + trained + precision


def _architecture(model: ModelDescription) -> str:
    if not (sized := re.match(r"(\d+) × (\d+) (\S+)", model.architecture)):
        return model.architecture
    layers, width, kind = sized.groups()
    details = [kind, f"{plural(int(layers), 'layer')} of width {width}"]
    details += [f"{'' if model.tied else 'un'}tied embeddings"] * (model.tied is not None)
    return f"a {model.family} language model{_brackets(details)}"


def translators(study: Study, runs: Sequence[Run], is_decoded: bool) -> list[str]:
    sentences, described = [], list[tuple[str, System]]()
    for arm in dict.fromkeys(run.arm for run in runs):
        own = [run for run in runs if run.arm == arm]
        if (system := own[0].system) and system.directions:
            like = next((name for name, other in described if system.is_comparable(other)), None)
            sentences += _system(study, own, system, like)
            described.append((arm, system))
    if is_decoded and study.translation and any(s.kind != "file" for _, s in described):
        beam = study.translation.scoring.beam
        search = "greedy search" if beam == 1 else f"beam search (width {beam})"
        sentences.append(f"The models that we run are decoded with {search}.")
    return sentences


def _system(study: Study, runs: Sequence[Run], system: System, like: str | None) -> list[str]:
    name, settings = f"“{runs[0].arm}”", system.settings
    if settings is None:
        source = (system.source or "").removeprefix("hf:")
        if system.kind == "pretrained":
            return [f"The system {name} is the pretrained model {source}."]
        return [f"For the system {name}, we score existing translations."]
    seeds = _brackets(_seeds(study, runs))
    every = system.directions == DIRECTIONS
    directions = "all twelve directions" if every else listing([*map(arrow, system.directions)])
    mixed = f" and {settings.mixed_in}" * bool(settings.occupations)
    sentences = [
        f"The system {name} is trained like “{like}”, on the same batches for each seed{seeds}."
        if like
        else f"The system {name} is a Transformer with a separate encoder and decoder for each "
        f"language ({settings.layers} + {settings.layers} layers of width {settings.width}), "
        f"trained on {directions} for {settings.steps:,} steps with batches of "
        f"{settings.batch_tokens:,} subword tokens{seeds}. Its training data are "
        f"{training_text(study) or 'parallel text'}{mixed}."
    ]
    if settings.temperature:
        sentences[0] += f" {_temperature(settings.temperature)}"
    short = [
        f"step {r.step or 0:,} in seed {r.seed}" for r in runs if (r.step or 0) < settings.steps
    ]
    return sentences + [f"Its training has so far reached {listing(short, 20)}."] * bool(short)


def _temperature(tau: Temperature) -> str:
    x = "input" if tau.input == "states" else "attention weights"
    return (
        f"Its {listing(tau.placement)} attention scores are divided by a learned temperature τ = "
        f"{tau.bound:g}^tanh(w · pool(X) + b) (Cruceta Barrero, 2021), where X is the layer's {x} "
        f"and pool is {tau.pooling} pooling to {tau.pool_size} × {tau.pool_size}."
    )
