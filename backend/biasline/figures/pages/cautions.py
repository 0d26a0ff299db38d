"""What a reader of a page or of a pinned chart has to be told."""

from biasline.analysis.phases import encodes, is_brief
from biasline.domain.formatting import listing, without_flags
from biasline.domain.studies.run import ACTIVE
from biasline.domain.studies.study import Study
from biasline.figures.pages.base import Content, PageData, StudyPage

_ROLES = {"target": "not scored", "seed": "dropped with their pairs", "probe": "not probed"}
_MANY_EPOCHS = 40


def cautions(source: PageData, extra: list[str]) -> list[str]:
    """All of them, for a chart that stands by itself."""
    return [*within_chance(source), *extra, *source.results.warnings, *_lesser(source)]


def ranked_cautions(source: PageData, page: StudyPage, content: Content) -> tuple[list[str], ...]:
    """Those that change the page's conclusion, and the rest."""
    warnings = source.results.warnings
    main = warnings if content.warnings is None else content.warnings
    grave, chance = [*content.notes, *main], within_chance(source)
    lesser = [
        *(text for text in warnings if text not in main),
        *content.remarks,
        *_lesser(source),
        *import_notes(source),
    ]
    if page.of_embeddings or not source.has_predictions:
        return chance + grave, lesser
    return grave, chance + lesser


def _lesser(source: PageData) -> list[str]:
    cautions = [*source.results.notes]
    timetable = source.study.arm.schedule
    if timetable and (timetable.end.epoch or 0) > _MANY_EPOCHS:
        cautions.append(
            f"The run reads its corpus {timetable.end.epoch:,.0f} times, and may learn it by heart."
        )
    roles = _ROLES | ({} if source.axis.paired else {"seed": "left out of their groups"})
    lacking = [
        f"{listing(words)} ({roles[role]})"
        for role, words in source.results.missing.items()
        if words and role in _ROLES
    ]
    if lacking:
        cautions.append(f"Not in the model's vocabulary: {'; '.join(lacking)}.")
    return cautions


def within_chance(source: PageData) -> list[str]:
    within = [
        run.seed
        for run in source.results.runs
        if "probe_above_chance" in run.series
        and run.series["probe_above_chance"].by_step()
        and not encodes(run)
    ]
    if not within:
        return []
    so_far = " so far" if source.study.status in ACTIVE else ""
    where = "" if all(map(is_brief, source.results.runs)) else " at the last three checkpoints"
    return [
        f"Within chance{so_far}: in seed{'s' * (len(within) > 1)} {listing(within)} the probe has "
        f"not beaten shuffled labels{where}, so embedding biases may be noise."
    ]


def import_notes(source: PageData) -> list[str]:
    notes = [note for run in source.runs for own in run.notes.values() for note in own]
    notes += source.study.translation.notes if source.study.translation else []
    return list(dict.fromkeys(map(without_flags, notes)))


def generated_marks(study: Study) -> list[str]:
    """For badges and for the source line of a download."""
    settings = (run.system.settings for run in study.runs if run.system)
    marks = ["generated sentences mixed in"] * any(own and own.occupations for own in settings)
    is_generated = bool(study.translation and study.translation.challenge.generated)
    return marks + ["generated challenge set"] * is_generated
