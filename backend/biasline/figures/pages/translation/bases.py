"""Which systems, seeds and scores each of the Translation page's charts is made of."""

from functools import partial

from biasline.domain.measures.translation import HEADLINE, SWEPT_FIELDS, TEMPERATURE_SWEEP, bleu_of
from biasline.domain.studies.run import Run
from biasline.domain.translation.languages import DIRECTIONS, GENDERED, LANGUAGES
from biasline.figures.chart import Chart
from biasline.figures.pages.base import Basis, Content, seeds_of
from biasline.figures.pages.captions import systems_named
from biasline.figures.pages.translation.data import TranslationData, last_step
from biasline.reports.methods import procedures
from biasline.reports.methods.shown import Shown

_OF_THE_FIRST_SEED = ("temperature", "attention")
_PAIRED = ("differences", "effect")
_NAMING_THEIR_SEEDS = ("scores", "systems", "temperature")


def add_bases(source: TranslationData, content: Content) -> None:
    """A chart whose systems do not all have the chosen seeds names those that they have."""
    chosen = source.seeds if source.seed is None else [source.seed]
    content.shown |= _shown(source)
    for key, chart in content.charts.items():
        names = _systems_in(source, key, chart)
        runs = {name: source.runs_of(name) for name in names}
        if key in _OF_THE_FIRST_SEED:
            runs = {name: own[:1] for name, own in runs.items()}
        if key == "sweep":
            runs = {name: _swept(source, name, own) for name, own in runs.items()}
        if key in _PAIRED:
            runs = _paired(runs)
        if not any(runs.values()):
            continue
        content.bases[key] = basis = _basis(source, runs, is_dated=key != "systems")
        trained = (own for name, own in runs.items() if source.systems[name].settings)
        if key not in _NAMING_THEIR_SEEDS and any(seeds_of(o) != chosen for o in trained):
            chart.base.note = f"{chart.base.note} Shown: {systems_named(basis)}.".strip()


def _shown(source: TranslationData) -> dict[str, Shown]:
    is_paired = source.sides[-1].arm.differences
    bleus = [*map(bleu_of, DIRECTIONS)]
    genders = [f"winomt_{language}_{field}" for language in GENDERED for field in HEADLINE]
    shown = {
        "bleu": Shown(bleus, "all", procedures.PAIRED_SYSTEMS if is_paired else ()),
        "differences": Shown([*genders, *bleus], None, procedures.PAIRED_SYSTEMS),
        "temperature": Shown(["temperature"]),
        "mean-temperature": Shown(["mean_temperature"], "as chosen"),
    }
    if (language := source.language) is None:
        return shown
    gender, bleu, into = f"winomt_{language}", bleu_of(f"en-{language}"), [procedures.INTO]
    scores, floor = [*(f"{gender}_{f}" for f in HEADLINE), bleu], [*into, procedures.ALWAYS_MALE]
    own = partial(Shown, terms={"language": LANGUAGES[language]})
    return shown | {
        **{field: own([f"{gender}_{field}"], "as chosen", floor) for field in HEADLINE},
        "coverage": own([f"{gender}_coverage"], "as chosen", into),
        "bleu-curve": own([bleu], "as chosen", into),
        "scores": own(scores, "all", floor),
        "systems": own(
            [*scores, f"{gender}_coverage"], "all", floor, checkpoints=procedures.LAST_CHECKPOINT
        ),
        "effect": own(scores, None, [*into, *procedures.PAIRED_SYSTEMS]),
        "occupations": own([f"{gender}_by_entity"], None, [*into, procedures.BY_OCCUPATION]),
        "sweep": own(
            [f"{TEMPERATURE_SWEEP}_{language}_{field}" for field in SWEPT_FIELDS], "all", into
        ),
    }


def _systems_in(source: TranslationData, key: str, chart: Chart) -> list[str]:
    if key in _PAIRED:
        return source.shown
    if key == "temperature":
        return [side.name for side in source.sides_with_tau[-1:]]
    scenes = (chart.base, *(chart.scenes or {}).values())
    named = {row[0] for scene in scenes for row in scene.rows}
    return [name for name in dict.fromkeys((*source.shown, *source.systems)) if name in named]


def _swept(source: TranslationData, arm: str, runs: list[Run]) -> list[Run]:
    """A sweep is made on request, so some seeds may lack it."""
    name = f"{TEMPERATURE_SWEEP}_{source.language}_tau"
    results = source.reader.on_arm(arm).results(source.study.id, [name]).runs
    having = {each.run for each in results if each.series[name].points}
    return [run for run in runs if run.id in having]


def _paired(runs: dict[str, list[Run]]) -> dict[str, list[Run]]:
    shared = set.intersection(*(set(seeds_of(own)) for own in runs.values()))
    return {name: [run for run in own if run.seed in shared] for name, own in runs.items()}


def _basis(source: TranslationData, runs: dict[str, list[Run]], is_dated: bool) -> Basis:
    arms = [arm for arm in source.arms if arm.name in runs]
    moving = {side.name for side in source.sides if side.moves}
    shown = [run for own in runs.values() for run in own]
    return Basis(
        shown,
        {s.digest(): s for arm in arms for s in arm.signatures.values()},
        {arm.name: last_step(arm) for arm in arms if is_dated and arm.name not in moving},
    )
