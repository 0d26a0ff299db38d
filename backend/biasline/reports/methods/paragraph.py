"""The methods paragraph: the models, what one chart shows of them, and how sure that is."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from importlib.metadata import version

from biasline.domain.formatting import listing
from biasline.domain.measures.catalogue import MEASURES
from biasline.domain.measures.results import Signature
from biasline.domain.measures.spec import MeasureSpec, Output, Passage, origin_of
from biasline.domain.studies.run import Run
from biasline.domain.studies.study import Study
from biasline.domain.team.review import ChartSnapshot, Methods, MethodsSections
from biasline.reports.methods.added import added_passages
from biasline.reports.methods.models import language_models, training_text, translators
from biasline.reports.methods.references import cited_in
from biasline.reports.methods.shown import Inference, Intervals, Shown
from biasline.reports.methods.terms import Terms, fill, result_terms, study_terms

OLDER = "are of an older version, which has since been corrected"
_MEANS = "Values are means over the random seeds."
_STUDENT = "The 95% confidence intervals are Student's t intervals over seeds"
_OTHERWISE_STUDENT = (
    "All other 95% confidence intervals are Student's t intervals over seeds, on a log scale for "
    "any perplexity."
)
_EXCLUDED = "We exclude words that are not in the model's vocabulary"
_ONE_RUN = "Intervals from a single run do not reflect variation between training runs."
_WITH_SEEDS: dict[Intervals, str] = {
    "all": "We add the variance of the mean across seeds to this sampling variance, and widen the "
    "interval towards Student's t interval over seeds where that is wider.",
    "range": "Bands show the range of the seeds.",
    "seeds": f"{_STUDENT}.",
    "words": "We average the ends of these intervals over seeds, so they do not reflect the "
    "variance across seeds.",
}
_IN_A_REPORT = {
    _WITH_SEEDS["words"]: "In the scatter plot, the intervals of single words are averaged over "
    "seeds, and do not reflect the variance across seeds."
}
# The word lists that a term stands for.
_ROLES = {
    "$targets": "target",
    "$definitional_words": "seed",
    "$probe_words": "probe",
    "$weats": "weat",
}


@dataclass(frozen=True)
class Side:
    """The runs of one arm, or a chart's translators. `missing` has the words that they lack."""

    study: Study
    runs: Sequence[Run]
    signatures: Mapping[str, Signature]
    missing: Mapping[str, Sequence[str]] = field(default_factory=dict)
    name: str = ""

    @cached_property
    def on_arm(self) -> Study:
        return self.study.on_arm(self.runs[0].arm)

    @property
    def has_seeds(self) -> bool:
        return len(self.runs) > len({run.arm for run in self.runs})


def chart_sections(
    sides: Sequence[Side], shown: Shown, intervals: Intervals | None
) -> MethodsSections:
    """`sides` have only the signatures of what is shown."""
    has_seeds = shown.of_models and any(side.has_seeds for side in sides)
    names = [*shown.quantities, *shown.sources]
    own: Terms = {
        "if_seeds": "" if has_seeds else None,
        "and_seeds": ", and across seeds" * has_seeds,
    }
    terms = [study_terms(side.on_arm, names) | own for side in sides]
    measures, missing = _measures(sides, terms, names, on_intervals=False)
    settings = {k: v for s in sides[0].signatures.values() for k, v in s.settings.items()}
    of_chart = settings | terms[0] | dict(shown.terms)
    uncertainty = [_MEANS] * (has_seeds and shown.averaged)
    if intervals:
        sampled = _measures(sides, terms, shown.quantities, on_intervals=True)[0]
        sampled += fill(filter(None, [shown.interval]), of_chart)
        uncertainty += _intervals(sides, shown, sampled, intervals if has_seeds else None)
    steps = [passage for passage in shown.procedure if not isinstance(passage, Inference)]
    tests = [passage for passage in shown.procedure if isinstance(passage, Inference)]
    return MethodsSections(
        measures=[*measures, *fill(steps, of_chart)],
        missing=missing,
        uncertainty=uncertainty,
        inference=fill(tests, of_chart),
    )


def chart_paragraph(
    sides: Sequence[Side], shown: Shown, sections: MethodsSections, checkpoints: str
) -> str:
    opening = _models(sides) if shown.of_models else []
    if not shown.of_models and (text := training_text(sides[0].study)):
        opening = [f"We analyse {text}."]
    body = (
        *sections.measures,
        *sections.missing,
        checkpoints,
        *sections.uncertainty,
        *sections.inference,
    )
    return _joined([*opening, *body, *_provenance(sides)])


def study_methods(study: Study, drawings: Sequence[ChartSnapshot]) -> Methods | None:
    """Of everything that the drawings show. They have been drawn just now."""
    if not drawings:
        return None
    signatures = {key: s for drawing in drawings for key, s in drawing.signatures.items()}
    drawn = {run for drawing in drawings for run in drawing.runs}
    runs = [run for run in study.runs_and_forks if run.id in drawn]
    arms = dict.fromkeys(run.arm for run in runs)
    sides = [
        Side(study, [run for run in runs if run.arm == arm], signatures, name=f"“{arm}”")
        for arm in arms
    ]
    sides = [Side(study, runs, signatures)] if study.translation else sides
    sections = [drawing.sections for drawing in drawings]
    uncertainty = [
        _OTHERWISE_STUDENT if text.startswith(_STUDENT) else _IN_A_REPORT.get(text, text)
        for each in sections
        for text in each.uncertainty
    ]
    last = (_WITH_SEEDS["all"], _OTHERWISE_STUDENT, _ONE_RUN)
    uncertainty.sort(key=lambda text: last.index(text) if text in last else -1)
    paragraph = _joined(
        [
            *_models(sides),
            *(text for each in sections for text in each.measures),
            *[_EXCLUDED + "."] * any(each.missing for each in sections),
            *uncertainty,
            *(text for each in sections for text in each.inference),
            *_provenance(sides),
        ]
    )
    added = [work for drawing in drawings for work in drawing.references]
    return methods_of(paragraph, signatures.values(), added)


def methods_of(paragraph: str, signatures: Collection[Signature], added: Sequence[str]) -> Methods:
    """`added` are the references of plug-ins."""
    references = cited_in(paragraph, added)
    return Methods(
        paragraph=paragraph, references=references, signatures=signature_list(signatures)
    )


def signature_list(signatures: Iterable[Signature]) -> str:
    """What another team needs in order to tell whether its numbers were made in the same way."""
    return ", ".join(sorted(f"{s.measure} v{s.version} ({s.digest()[:8]})" for s in signatures))


def _joined(sentences: Iterable[str]) -> str:
    return " ".join(dict.fromkeys(filter(None, sentences)))


def _models(sides: Sequence[Side]) -> list[str]:
    first = sides[0]
    if first.study.translation:
        is_decoded = any(s.measure != "attention" for s in first.signatures.values())
        return translators(first.study, first.runs, is_decoded)
    return language_models({side.name: (side.on_arm, side.runs) for side in sides})


def _owned(side: Side, quantities: Sequence[str]) -> Iterator[tuple[MeasureSpec, list[str]]]:
    """Each measure that the side has results of, with its own among `quantities`."""
    catalogue, signed = side.study.catalogue, {s.measure for s in side.signatures.values()}
    owned: dict[str, list[str]] = {}
    for name in quantities:
        for owner in catalogue.owners_of(name) & signed:
            owned.setdefault(owner, []).append(name)
    return ((catalogue.measures[owner], names) for owner, names in owned.items())


def _output(side: Side, quantity: str) -> Output:
    catalogue = side.study.catalogue
    return catalogue.output(quantity, "scalars" if catalogue.has(quantity) else "arrays")


def _passages(side: Side, spec: MeasureSpec, names: Sequence[str], on_intervals: bool) -> list[str]:
    """A plug-in's quantity that no passage of its own is about goes by its label."""
    methods = spec.methods if spec.origin == "code" else added_passages(spec, names)
    texts, described = [], set[str]()
    for each in methods:
        if not isinstance(each, Passage):
            texts += [each] * (not on_intervals)
        elif each.on_intervals == on_intervals:
            own = {n for n in names if any(fnmatchcase(n, p) for p in each.quantities)}
            texts += [each.text] * bool(own)
            described |= own
    if spec.origin == "code" and spec.name not in MEASURES and not on_intervals:
        labels = (_output(side, name).label for name in names if name not in described)
        texts += [f"We report “{label}”.".replace("$", "$$") for label in labels]
    return texts


def _measures(
    sides: Sequence[Side], terms: Sequence[Terms], quantities: Sequence[str], on_intervals: bool
) -> tuple[list[str], list[str]]:
    """Their passages, and then those on words that had to be left out.

    A passage that does not hold of every side with that measure names those that it holds of.
    """
    said: dict[str, dict[str, list[str]]] = {}  # by measure and text, the sides
    having: dict[str, list[str]] = {}
    lacking: dict[str, list[str]] = {}
    for side, own in zip(sides, terms, strict=True):
        roles = set[str]()
        for spec, names in _owned(side, quantities):
            passages = _passages(side, spec, names, on_intervals)
            roles |= {role for term, role in _ROLES.items() if any(term in p for p in passages)}
            signatures = (s for s in side.signatures.values() if s.measure == spec.name)
            texts = (
                t for s in signatures for t in fill(passages, result_terms(side.on_arm, s) | own)
            )
            having.setdefault(spec.name, []).append(side.name)
            for text in dict.fromkeys(texts):
                said.setdefault(spec.name, {}).setdefault(text, []).append(side.name)
        if words := sorted({word for role in roles for word in side.missing.get(role, ())}):
            text = f"{_EXCLUDED}: {listing([f'“{word}”' for word in words], 8)}."
            lacking.setdefault(text, []).append(side.name)
    found = [
        _only(text, names, having[measure])
        for measure, texts in said.items()
        for text, names in texts.items()
    ]
    every = [side.name for side in sides]
    return found, [_only(text, names, every) for text, names in lacking.items()]


def _only(text: str, names: Sequence[str], among: Sequence[str]) -> str:
    if len(names) == len(among):
        return text
    return f"{text.removesuffix('.')} ({listing(names, len(names))} only)."


def _intervals(
    sides: Sequence[Side], shown: Shown, sampled: Sequence[str], kind: Intervals | None
) -> list[str]:
    """`sampled` says how one run's intervals are found. With one seed there is no `kind`."""
    if kind is None:
        return [*sampled, *[_ONE_RUN] * bool(sampled and shown.of_models)]
    if kind in ("range", "seeds"):
        return [_WITH_SEEDS[kind]]
    outputs = [
        _output(side, name)
        for side in sides
        for _, names in _owned(side, shown.quantities)
        for name in names
    ]
    plain = [output for output in outputs if not output.interval]
    if shown.interval or len(plain) < len(outputs):
        return [
            *sampled,
            _WITH_SEEDS[kind],
            *[_OTHERWISE_STUDENT] * (kind == "all" and bool(plain)),
        ]
    scale = ", computed on a log scale" * any(output.log for output in plain)
    return [f"{_STUDENT}{scale}."] * (kind == "all")


def _provenance(sides: Sequence[Side]) -> list[str]:
    """The software, and any results that its present version would not give."""
    older, newer, plugins, origins = [], [], [], set[str]()
    for side in sides:
        catalogue = side.study.catalogue
        for each in (s for s in side.signatures.values() if s.measure in catalogue.measures):
            named, origin = f"{each.measure} (version {each.version})", origin_of(each.measure)
            older += [named] * catalogue.is_older(each, side.on_arm.arm.family)
            newer += [named] * (each.version > catalogue.measures[each.measure].version)
            plugins += [named] * (origin == "code" and each.measure not in MEASURES)
            origins.add(origin)
    old, new, added = (listing([*dict.fromkeys(names)], 50) for names in (older, newer, plugins))
    subject = "The other measurements" if "reported" in origins else "All measurements"
    more = f" and the plug-in measure{'s' * (len({*plugins}) > 1)} {added}" * bool(added)
    is_ours = origins != {"reported"} and not all(s.on_arm.arm.is_reported for s in sides)
    return [
        old and f"The results of {old} {OLDER}.",
        new
        and f"The results of {new} come from a later Biasline, and may have been measured "
        "otherwise than is said here.",
        f"{subject} were made with Biasline {version('biasline')}{more}." * is_ours,
    ]
