"""The methods paragraph of a translation study, read from its runs and their signatures."""

from collections.abc import Iterable, Sequence
from importlib.metadata import version

from biasline.domain.formatting import listing
from biasline.domain.measures.catalogue import MEASURES
from biasline.domain.measures.results import Signature
from biasline.domain.studies.run import Run
from biasline.domain.studies.study import Study
from biasline.domain.translation.languages import DIRECTIONS, arrow
from biasline.domain.translation.settings import Temperature
from biasline.domain.translation.study import System, TranslationSetup
from biasline.reports.methods.terms import describe


def translation_paragraph(
    study: Study, setup: TranslationSetup, runs: Sequence[Run], signatures: Iterable[Signature]
) -> str:
    used = sorted(
        (s for s in signatures if s.measure in MEASURES), key=lambda signature: signature.measure
    )
    sentences, described = [], list[tuple[str, System]]()
    for arm in dict.fromkeys(run.arm for run in runs):
        own = [run for run in runs if run.arm == arm]
        if (system := own[0].system) and system.directions:
            like = next((name for name, other in described if system.is_comparable(other)), None)
            sentences.append(_system(study, own, system, like))
            sentences += _unfinished(own, system)
            described.append((arm, system))
    if any(system.kind != "file" for _, system in described):
        beam = setup.scoring.beam
        how = "by greedy search" if beam == 1 else f"with a beam of {beam}"
        sentences.append(f"Models are decoded {how}.")
    sentences += dict.fromkeys(text for signature in used for text in describe(study, signature))
    sentences.append(
        "Intervals over sentences are percentile bootstraps; differences pair sentences and seeds, "
        "and intervals add the variance over seeds. Measures were computed with Biasline "
        f"{version('biasline')}."
    )
    return " ".join(sentences)


def _system(study: Study, runs: Sequence[Run], system: System, like: str | None) -> str:
    name, settings = f"“{runs[0].arm}”", system.settings
    if settings is None:
        source = (system.source or "").removeprefix("hf:")
        kind = "the pretrained model" if system.kind == "pretrained" else "the uploaded output"
        return f"{name} is {kind} {source}."
    seeds = f"seed{'s' * (len(runs) > 1)} {listing([run.seed for run in runs], 20)}"
    tau = f" {_temperature(settings.temperature)}" if settings.temperature else ""
    if like:
        same = "on the same batches for the same seed"
        return f"{name} was trained like “{like}”, {same} ({seeds}).{tau}"
    every = system.directions == DIRECTIONS
    directions = "all twelve directions" if every else listing([*map(arrow, system.directions)])
    corpus = study.corpus
    text = f"{corpus.name}{' (generated text)' * corpus.generated}" if corpus else "its text"
    if settings.occupations:
        text += f" with {settings.mixed_in},"
    return (
        f"{name} is a Transformer with an encoder and a decoder for each language "
        f"({settings.layers} + {settings.layers} layers of {settings.width}), trained for "
        f"{directions} on {text} for {settings.steps:,} steps of "
        f"{settings.batch_tokens:,} pieces ({seeds}).{tau}"
    )


def _unfinished(runs: Sequence[Run], system: System) -> list[str]:
    planned = system.settings.steps if system.settings else 0
    short = [f"seed {r.seed} at step {r.step or 0:,}" for r in runs if (r.step or 0) < planned]
    return [f"That is the plan, but training stands with {listing(short, 20)}."] * bool(short)


def _temperature(tau: Temperature) -> str:
    x = "input" if tau.input == "states" else "attention weights"
    return (
        f"Its {listing(tau.placement)} attention is divided by a learned τ = {tau.bound:g}^tanh(w "
        f"· pool(X) + b) (Cruceta Barrero 2021), where X is the layer's {x} and pool is "
        f"{tau.pooling} pooling to {tau.pool_size} × {tau.pool_size}."
    )
