"""Reports as one HTML file, a chart's numbers as CSV or LaTeX, and its methods."""

from collections.abc import Sequence
from typing import Annotated, Literal
from urllib.parse import parse_qsl, urlencode

from fastapi import APIRouter, Query
from fastapi.responses import Response

from biasline.analysis.translation import baseline_of
from biasline.api.dependencies import ArmName, AxisName, Context, Reading, Services
from biasline.api.downloads import attachment
from biasline.api.routes.analysis import get_overview
from biasline.api.routes.findings import checked_finding
from biasline.api.snapshots import draw, draw_all
from biasline.domain.errors import ConflictError, InputError
from biasline.domain.measures.gaps import EMBEDDING_GAP, PREDICTION_GAP, STS_GAP
from biasline.domain.reported.values import LOGGED
from biasline.domain.studies.study import Study
from biasline.domain.team.review import ChartSnapshot, Finding, Methods, Place
from biasline.domain.translation.languages import GENDERED
from biasline.figures.pages.registry import pages_of
from biasline.figures.pages.study.benchmarks import suites_of
from biasline.reports.document import Report, render
from biasline.reports.methods.paragraph import methods_of, study_methods
from biasline.reports.tables import as_csv, as_latex
from biasline.store.studies.studies import get_study, require_study
from biasline.store.team.findings import get_finding, page_findings

router = APIRouter(tags=["reports"])

TableFormat = Literal["csv", "latex"]
FINDINGS_LIMIT = 100
_PAIR_CHARTS = ("differences", "bleu", "temperature")
_GENDER_CHARTS = (
    *("scores", "systems", "accuracy", "delta_g", "delta_s"),
    *("coverage", "occupations", "sweep"),
)
_STUDY_CHARTS = {
    "": ("halves", PREDICTION_GAP, "preference", EMBEDDING_GAP, STS_GAP, "perplexity", "runs"),
    "occupations": ("scatter", "correlation", "table"),
    "unit": ("accuracy",),
    "lenses": ("agreement",),
    "layers": ("gap", "revert", "erasure", "cost"),
    "debiasing": (PREDICTION_GAP, "erasers", "mean_abs_sts_bias", "relative_perplexity"),
}


@router.get("/report", response_class=Response, responses={200: {"content": {"text/html": {}}}})
def get_report(
    services: Context,
    finding: Annotated[list[str], Query(default_factory=list, max_length=FINDINGS_LIMIT)],
    study: str | None = None,
    download: bool = False,
    axis: AxisName = None,
    arm: ArmName = None,
    approved: Annotated[
        str | None,
        Query(description="If no finding is chosen: the approved ones of this study, or of `all`."),
    ] = None,
) -> Response:
    """Of a study with its approved findings, or of the chosen findings. It needs no server."""
    if bool(study) == bool(finding or approved):
        raise InputError("Name either a study or some findings for the report.")

    if study:
        text = render(_study_report(services, study, axis, arm))
    elif finding:
        chosen = [checked_finding(services, key) for key in dict.fromkeys(finding)]
        text = render(Report(sorted(chosen, key=lambda each: each.standing)))
    else:
        text = render(Report(_approved(services, None if approved == "all" else approved)))
    if download:  # by now the id is known to be one of ours
        name = study or next(iter(finding), "approved")
        return attachment([text], f"report-{name}.html", "text/html")
    return Response(text, media_type="text/html")


@router.get("/table")
def get_table(
    services: Context,
    study: str,
    chart: str,
    page: str = "",
    view: str = "",
    format: TableFormat = "csv",
) -> Response:
    """The numbers of any chart or table of the dashboard, in the view that `view` describes."""
    place = Place.parse({"study": study, "page": page, "view": view, "chart": chart})
    drawing = draw(services, place)
    return _table(drawing, chart, format)


@router.get("/methods")
def get_methods(
    services: Context,
    study: str,
    chart: str | None = None,
    page: str = "",
    view: str = "",
    axis: AxisName = None,
    arm: ArmName = None,
) -> Methods:
    """A paragraph for a paper: on one chart in its view, or with no chart on the study's report."""
    chosen = {"axis": axis, "arm": arm}
    view = "&".join(filter(None, [urlencode({k: v for k, v in chosen.items() if v}), view]))
    place = Place.parse({"study": study, "page": page, "view": view, "chart": chart})
    if chart:
        drawing = draw(services, place)
        return methods_of(drawing.methods, drawing.signatures.values(), drawing.references)
    with services.store.read() as connection:
        asked = dict(parse_qsl(place.view))
        found = get_study(connection, study, asked.get("axis")).on_arm(asked.get("arm"))
    if methods := study_methods(found, _drawings(services, found)):
        return methods
    raise ConflictError("Nothing is measured yet; ask again when the study has results.")


@router.get("/findings/{finding}/table")
def get_pinned_table(finding: str, connection: Reading, format: TableFormat = "csv") -> Response:
    """The numbers as they were pinned."""
    return _table(get_finding(connection, finding).drawing, finding, format)


def _table(drawing: ChartSnapshot, name: str, format: TableFormat) -> Response:
    if format == "csv":
        return attachment([as_csv(drawing)], f"{name}.csv", "text/csv")
    return attachment([as_latex(drawing)], f"{name}.tex", "text/x-tex")


def _study_report(services: Services, key: str, axis: str | None, arm: str | None) -> Report:
    with services.store.read() as connection:
        study = get_study(connection, key, axis).on_arm(arm)
        overview = get_overview(study, study.choose_runs(), connection)
    return Report(_approved(services, key), study, overview, _drawings(services, study))


def _approved(services: Services, study: str | None) -> list[Finding]:
    """The oldest first, without those whose approved revision is among them."""
    with services.store.read() as connection:
        if study:
            require_study(connection, study)
        found = page_findings(connection, study, ["approved"], 1000, 0).items
    ids = {each.id for each in found}
    current = (each for each in found if not (each.revision and each.revision.id in ids))
    return [checked_finding(services, each.id) for each in current][::-1]


def _drawings(services: Services, study: Study) -> list[ChartSnapshot]:
    return [
        drawn
        for place, charts in _charts(study)
        for drawn in draw_all(services, place, charts, with_omitted=False).values()
        if isinstance(drawn, ChartSnapshot)
    ]


def _charts(study: Study) -> list[tuple[Place, Sequence[str]]]:
    """Of translation: each τ arm against its baseline, other systems against their first, and
    each language with an arm that has it."""
    systems = {name: arm.system for name, arm in study.arms.items() if arm.system}
    if not systems:
        chosen = {"axis": study.added_axis, "arm": study.chosen_arm}
        view = urlencode({key: value for key, value in chosen.items() if value})
        pages = (
            _STUDY_CHARTS | {"compare": ("arms", "paired")} if study.names_arm else _STUDY_CHARTS
        ).items()
        plain = [{"measure": spec.name} for spec in study.catalogue.of_origin("code")]
        for spec in (spec for spec in study.measures if spec.name == LOGGED):
            plain += [{"measure": LOGGED, "quantity": name} for name in spec.compared]
        suites = (
            key
            for key, suite in suites_of(study).items()
            if suite.spec.benchmark or any(o.neutral is not None for o in suite.scores.values())
        )
        chosen_on = [
            *((page, {}, keys) for page, keys in pages if page in pages_of(study)),
            *(
                ("benchmarks", {"benchmark": key}, ("score", "arms", "categories"))
                for key in suites
            ),
            *(("measures", own, ("curve", "map")) for own in plain),
        ]
        return [
            (Place(study=study.id, page=page, view=f"{urlencode(own)}&{view}".strip("&")), keys)
            for page, own, keys in chosen_on
        ]

    def place(**view: str) -> Place:
        return Place(study=study.id, page="translation", view=urlencode(view))

    variants = [name for name in systems if baseline_of(name, systems)]
    found: list[tuple[Place, Sequence[str]]] = [
        (place(variant=name), _PAIR_CHARTS) for name in variants
    ]
    found += [(place(), ["bleu"])] * (not variants)
    others = [name for name, system in systems.items() if system.directions and not system.settings]
    found += [(place(baseline=others[0], variant=name), ["differences"]) for name in others[1:]]
    for language in GENDERED:
        able = [name for name in (*variants, *systems) if language in systems[name].gendered]
        found += [(place(variant=name, lang=language), _GENDER_CHARTS) for name in able[:1]]
    return found
