"""The menus beside a study's name: taking results out, and adding to it or managing it."""

from typing import Any

from dash import html

from biasline.dashboard.components.axis_bar import axis_query
from biasline.dashboard.components.benchmarks import results_button
from biasline.dashboard.components.elements import action, described, menu
from biasline.dashboard.components.links import link
from biasline.dashboard.components.remeasure import remeasure_item
from biasline.domain.studies.study import Study


def study_menus(study: Study) -> Any:
    copy = action("Copy link", "copy-link", className="button small")
    data: Any = {"data-study": study.id, "data-axis": study.added_axis or ""}
    data["data-arm"] = study.chosen_arm or ""
    menus = [menu("Export", _exports(study)), menu("Manage", _management(study))]
    return html.Div([copy, *menus], className="cluster", **data)


def _exports(study: Study) -> list[Any]:
    axis = axis_query(study, "&")

    def file(label: str, description: str, query: str) -> Any:
        return link(described(label, description), f"/api/v1/exports/{study.id}?{query}{axis}")

    report = described("Report", "Findings, main charts and methods, to print or send.")
    methods = described("Methods paragraph", "With references, for a paper.")
    weights = described("Checkpoint", "The weights at the timeline's position.")
    return [
        link(report, f"/api/v1/report?study={study.id}{axis}", target="_blank"),
        action(methods, "methods", className=""),
        file("All results as CSV", "A row for each number, with its interval.", "format=csv"),
        file("All results as JSON", "The same rows, with their signatures.", "format=json"),
        file("Bundle", "Opens in another Biasline. It has no weights.", "format=bundle"),
        link(weights, id="weights", hidden=True),
        action(described("More…", "One run or fork, or a smaller file."), "export", className=""),
    ]


def _management(study: Study) -> list[Any]:
    def adding(label: str, description: str, path: str) -> Any:
        return link(described(label, description), f"{path}?study={study.id}", className="writes")

    items = []
    if study.translation and not study.imported:
        items.append(adding("Add a system", "A hub model, or a file.", "/upload/translation"))
        items.append(adding("Train more", "More seeds or variants.", "/new/translation"))
    elif not (study.imported or study.is_reported):
        if study.arm.model:
            items.append(adding("Add checkpoints", "Later steps, or another seed.", "/upload"))
        items.append(adding("Add an axis", "Another bias, from a word list.", "/axes"))
    if not (study.imported or study.translation):
        about = described("Add your own numbers", "A CSV of metrics, or harness results.")
        items.append(results_button(about, study, look="writes"))
    if not (study.imported or study.is_reported):
        items.append(remeasure_item(study))
        items.append(link(described("Jobs", "Progress, cancel, retry."), f"/jobs?study={study.id}"))
    about = described("Name, notes and storage", "Rename, tag, archive, free space or delete.")
    return [*items, link(about, f"/studies/{study.id}/review{axis_query(study)}")]
