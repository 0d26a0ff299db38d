"""The line that says which axis a study's pages show, and what its rules say."""

from typing import Any
from urllib.parse import urlencode

import dash_mantine_components as dmc
from dash import html

from biasline.client import Client
from biasline.dashboard.components.elements import action, badge, notice, options
from biasline.dashboard.components.forms import form_button
from biasline.dashboard.components.links import link
from biasline.dashboard.components.timeline import control, has_arm_choice
from biasline.domain.formatting import plural, target_noun
from biasline.domain.studies.study import AxisEntry, Study
from biasline.figures.pages.base import Control, PageData


def axis_query(study: Study, start: str = "?") -> str:
    """What keeps a link on the chosen axis and arm."""
    chosen = {"axis": study.added_axis, "arm": study.chosen_arm}
    query = urlencode({key: value for key, value in chosen.items() if value})
    return start + query if query else ""


def axis_bar(study: Study, page: str) -> Any:
    """Only a page with a timeline can change its axis or its rules."""
    is_live = page != "review"
    has_choice = has_arm_choice(study, page)
    arms = control(Control("arm", "Arm", width=220), str) if has_choice else None
    if study.translation or study.is_reported:
        return html.Div(arms, className="axis-bar") if has_choice else None
    axis, entry = study.axis, AxisEntry.of(study.axis)
    a, b = entry.groups
    facts = f"{a} against {b}, on {plural(entry.targets, target_noun(axis))}"
    rules = action("Rules", "rules", className="tool writes", title="Mark where a rule is broken")
    tools = [rules] * is_live
    if not study.imported:
        tools[:0] = [link("Add an axis", href=f"/axes?study={study.id}", className="tool writes")]
    attributes: Any = {"data-axis": entry.key}
    words = f"/axes/edit?from={entry.key}&study={study.id}"
    return html.Div(
        [
            arms,
            control(Control("axis", "Axis", width=170), str) if is_live else f"Axis: {entry.label}",
            html.Span(facts, className="hint"),
            badge("model-labelled", "yellow") if "model-labelled" in entry.origin else None,
            html.Div([link("Word lists", href=words, className="tool"), *tools], className="tools"),
        ],
        className="axis-bar",
        **attributes,
    )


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


def axis_select(client: Client, key: str) -> Any:
    """For a form that makes a study."""
    labels = {entry.key: f"{entry.label} ({' / '.join(entry.groups)})" for entry in client.axes()}
    return dmc.Select(
        id=key,
        label="Axis",
        description=["More can be applied later. ", link("Define your own", href="/axes/edit")],
        data=options(labels),
        value=next(iter(labels)),
        allowDeselect=False,
    )
