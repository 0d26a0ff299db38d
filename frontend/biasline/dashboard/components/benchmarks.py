"""The buttons that add a benchmark or reported numbers, and those that remove them."""

from typing import Any
from urllib.parse import urlencode

from biasline.dashboard.components.forms import Field, form_button
from biasline.domain.benchmarks.published import PUBLISHED
from biasline.domain.studies.study import Study

_OWN = "own"
_MORE = (
    Field("sheet", "Sheet, if a workbook has several (optional)"),
    Field("encoding", "Encoding, if it is not UTF-8 (optional)"),
)


def benchmark_button(study: Study) -> Any:
    names = {name: f"{source.title} ({source.licence})" for name, source in PUBLISHED.items()}
    names["bbq"] = "BBQ, all eleven categories, which is slow (CC BY 4.0)"
    own = {"source": _OWN}
    asked = {"": "As plain text", "yes": "Through the model's chat template"}
    return form_button(
        "Add a benchmark",
        f"POST /studies/{study.id}/benchmarks",
        Field("source", "Benchmark", "select", _OWN, {_OWN: "My own file", **names}),
        Field("files", "CSV, TSV, JSON Lines or xlsx", "files", when=own),
        *(Field(each.name, each.label, when=own) for each in _MORE),
        Field("chat", "Ask it", "select", "", asked),
        submit="Add and score",
        shape="benchmark",
        text="Sentence pairs need the columns “stereotyped” and “counterpart”. Multiple choice "
        "needs “context”, “answer_1”, “answer_2” and so on, and “correct”. Either may have "
        "“category”. Every checkpoint that has its weights is scored, and so are any that follow.",
        look="button small writes",
    )


def results_button(label: Any, study: Study | None, look: str = "button writes") -> Any:
    """With no study, the numbers make a new one."""
    fields = [Field("files", "A table, the harness's JSON files, or an archive of them", "files")]
    if study:
        places = {run.id: run.label for run in study.runs} | {"": "The arms that the files name"}
        chosen = "" if study.is_reported else study.arm.runs[0].id
        fields.append(Field("run", "They belong to", "select", chosen, places))
    marks = {"": "As the file shows", "point": "Point", "comma": "Comma"}
    replacing = {"": "Refuse the file", "yes": "Replace it"}
    return form_button(
        label,
        "POST /results",
        *fields,
        Field("step", "Step, if one harness file does not say (optional)"),
        Field("decimal_mark", "Decimal mark", "select", "", marks),
        Field("replace", "If a step has another value already", "select", "", replacing),
        *_MORE,
        title="Add your own numbers" if study else "Import results",
        submit="Import",
        shape="results",
        key=f"results {study and study.id}",
        body={"study": study and study.id},
        text="A table needs a column “step”, and one for each metric. The numbers are marked as "
        "not measured by Biasline.",
        look=look,
    )


def removal_button(study: Study, name: str, title: str) -> Any:
    return form_button(
        "Remove…",
        f"DELETE /studies/{study.id}/measures?{urlencode({'name': name})}",
        title=f"Remove “{title[:40]}”",
        submit="Remove it",
        text="Its values in every run are taken out of the study. That cannot be undone.",
        look="button small writes",
    )
