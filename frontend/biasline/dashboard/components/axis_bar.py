"""The line that says which axis a study's pages show, and what its rules say."""

from typing import Any
from urllib.parse import urlencode

from dash import html

from biasline.dashboard.components.elements import notice
from biasline.dashboard.components.forms import form_button
from biasline.dashboard.components.timeline import control
from biasline.domain.formatting import plural
from biasline.domain.studies.study import AxisEntry, Study
from biasline.figures.pages.base import Control, PageData


def axis_query(study: Study, start: str = "?") -> str:
    """What keeps a link on the chosen axis and arm."""
    chosen = {"axis": study.added_axis, "arm": study.chosen_arm}
    query = urlencode({key: value for key, value in chosen.items() if value})
    return start + query if query else ""


def axis_bar(study: Study, page: str) -> Any:
    """The choice of arm and of axis, which stands before the timeline. The Translation page
    chooses its two systems itself."""
    arms = (
        control(Control("arm", "Arm", width=140), str)
        if page not in ("translation", "attention")
        else None
    )
    if study.translation or study.is_reported:
        return html.Div(arms, className="controls axis-bar")
    attributes: Any = {"data-axis": AxisEntry.of(study.axis).key}
    axes = control(Control("axis", "Axis", width=110), str)
    return html.Div([arms, axes], className="controls axis-bar", **attributes)


def rule_notices(source: PageData) -> list[Any]:
    if (check := source.check) is None:
        return []
    route = f"DELETE /studies/{source.study.id}/rules{axis_query(source.study)}"
    drop = form_button("Stop checking", route, look="tool writes")
    if isinstance(check, str):
        return [notice([f"The rules cannot be checked. {check} ", drop])]
    names = {
        position.step: source.timeline.axis.name(position) for position in source.timeline.positions
    }
    lines = []
    for rule in check.rules:
        broken = sorted(
            {(f.step or 0) for f in check.failures for v in f.verdicts if v.rule == rule}
        )
        last = [(each, v) for each in check.judged for v in each.verdicts if v.rule == rule]
        each, verdict = min(last, key=lambda pair: pair[1].outcome != "failed")
        state = " is not broken at any measured checkpoint."
        if broken:
            first = names.get(broken[0], f"step {broken[0]:,}")
            state = f" is broken at {plural(len(broken), 'checkpoint')} (▼), first at {first}."
        seed = f", seed {each.seed}" * (len(last) > 1)
        latest = f" Latest{seed}: {verdict.text}" * (verdict.outcome != "undecided" or not broken)
        lines.append(html.P([html.Code(rule), state, latest]))
    against = f"The baseline is {check.baseline}. " * bool(check.baseline)
    kind = "error" if check.outcome == "failed" else "warning" if check.failures else "info"
    return [notice([*lines, html.P([against, drop])], kind)]
