"""The buttons that have a study measured again."""

from typing import Any

from biasline.dashboard.components.elements import described, notice
from biasline.dashboard.components.forms import form_button
from biasline.domain.studies.run import ACTIVE
from biasline.domain.studies.study import Study
from biasline.figures.pages.base import PageData


def older_notice(source: PageData) -> list[Any]:
    """Goes below the caution that says which results are older."""
    if not source.results.older or source.study.status in ACTIVE:
        return []
    route = f"POST /studies/{source.study.id}/remeasure"
    button = form_button("Measure again", route, look="tool writes", body={"older": True})
    return [
        notice(
            ["The stored weights can be measured again, to bring the results up to date. ", button],
            "info",
        )
    ]


def remeasure_item(study: Study) -> Any:
    """For the study's menu."""
    return form_button(
        described("Measure again", "Replace all results, from the stored weights."),
        f"POST /studies/{study.id}/remeasure",
        look="writes",
        title="Measure again",
        text="Every checkpoint that has its weights is measured again, on every axis. Each result "
        "stays until its new one is stored, and findings keep their charts.",
        submit="Measure again",
        after="The charts update by themselves. Checkpoints without weights keep their results.",
    )
