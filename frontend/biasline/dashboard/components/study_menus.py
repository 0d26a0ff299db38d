"""The menus beside a study's name: taking results out, and adding to it or managing it."""

from typing import Any

from dash import html

from biasline.dashboard.components.axis_bar import axis_query
from biasline.dashboard.components.benchmarks import results_button
from biasline.dashboard.components.elements import action, described, menu
from biasline.dashboard.components.links import link
from biasline.dashboard.components.remeasure import remeasure_item
from biasline.domain.studies.study import Study


def study_menus(study: Study, *comments: Any) -> Any:
    """Only a page with a timeline has `comments`, and can change the rules that mark it."""
    copy = action("Copy link", "copy-link", className="button small")
    data: Any = {"data-study": study.id, "data-axis": study.added_axis or ""}
    data["data-arm"] = study.chosen_arm or ""
    menus = [menu("Export", _exports(study)), menu("Manage", _management(study, bool(comments)))]
    return html.Div([copy, *comments, *menus], className="cluster", **data)


def _exports(study: Study) -> list[Any]:
    axis = axis_query(study, "&")

    def file(label: str, description: str, query: str) -> Any:
        return link(described(label, description), f"/api/v1/exports/{study.id}?{query}{axis}")

    report = described("Report", "Approved findings, main charts and methods, to print or send.")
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


def _management(study: Study, has_timeline: bool) -> list[Any]:
    def adding(label: str, description: str, path: str) -> Any:
        return link(described(label, description), f"{path}?study={study.id}", className="writes")

    items = []
    if study.translation:
        kinds = "A file of translations." if study.imported else "A hub model, or a file."
        items.append(adding("Add a system", kinds, "/upload/translation"))
        more = adding("Train more", "More seeds or variants.", "/new/translation")
        items += [more] * (not study.imported)
    elif not (study.imported or study.is_reported):
        if study.arm.model:
            items.append(adding("Add checkpoints", "Later steps, or another seed.", "/upload"))
        items.append(adding("Add an axis", "Another bias, from a word list.", "/axes"))
    if not (study.translation or study.is_reported):
        words = f"/axes/edit?from={study.axis.key}&study={study.id}"
        items.append(link(described("Word lists", "The words of this axis."), words))
        rules = described("Rules", "Mark on the timeline where one is broken.")
        items += [action(rules, "rules", className="writes")] * has_timeline
    if not (study.imported or study.translation):
        about = described("Add your own numbers", "A CSV of metrics, or harness results.")
        items.append(results_button(about, study, look="writes"))
    if not (study.imported or study.is_reported):
        items.append(remeasure_item(study))
        items.append(link(described("Jobs", "Progress, cancel, retry."), f"/jobs?study={study.id}"))
    contents = described("Contents", "Rename or remove arms, seeds, checkpoints and axes.")
    items.append(link(contents, f"/studies/{study.id}/contents"))
    about = described("Name, notes and storage", "Rename, tag, archive, free space or delete.")
    return [*items, link(about, f"/studies/{study.id}/review{axis_query(study)}")]
