"""The buttons of the pages on causes. `assets/fine-tunes.js` and `causes.js` have their forms."""

from typing import Any
from urllib.parse import urlencode

from biasline.dashboard.components.elements import action, described, menu
from biasline.dashboard.components.forms import form_button
from biasline.dashboard.components.links import link
from biasline.domain.formatting import plural
from biasline.figures.pages.base import Content


def layers_lead(content: Content) -> Any:
    state = content.extra["layers"]
    if state["isAdded"] or not any(state["runs"]):
        return None
    return action("Measure the layers", "measure-layers", className="button small primary writes")


def causes_lead(content: Content) -> Any:
    labels = {"trace": "Trace to the text", "fork": "Fork with changed text"}
    buttons = [
        action(label, name, className="button small writes") for name, label in labels.items()
    ]
    return None if content.extra["causes"]["reason"] else buttons


def examples_lead(content: Content) -> Any:
    state, buttons = content.extra["examples"], []
    path = f"/rankings/{state['ranking']}"
    if "selection" in state:
        buttons.append(menu("Download", _downloads(f"/api/v1{path}", state)))
    if not state["reason"]:
        look = "small" if state["ranking"] else "small primary"
        buttons.append(action("Rank examples", "rank", className=f"button {look} writes"))
    if state["ranking"]:
        text = "The ranking goes, and so does the server's copy of its file if no other has it."
        look = "button small writes"
        buttons.append(
            form_button(
                "Remove this ranking", f"DELETE {path}", submit="Remove", text=text, look=look
            )
        )
    return buttons


def _downloads(path: str, state: dict[str, Any]) -> list[Any]:
    count, query = plural(state["listed"], "example"), urlencode(state["selection"])
    files = {
        f"cleaned?{query}": described(
            f"The data without the {count} listed", "Retrain on it, and import that as another arm."
        ),
        f"cleaned?{query}&seed=0": described(
            "A control", f"The data without {count} drawn at random, listed or not."
        ),
    }
    files = files if state["listed"] else {}
    files["table"] = described("The whole ranking", "Every example with its push, as CSV.")
    return [link(label, f"{path}/{ending}") for ending, label in files.items()]
