"""A report as one HTML file, which fetches nothing and runs only the scripts that it came with."""

import base64
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from biasline.analysis.claims.base import Overview
from biasline.domain.studies.study import Study
from biasline.domain.team.review import STATUS_NAMES, ChartSnapshot, Finding
from biasline.reports.markdown import to_html
from biasline.reports.methods.paragraph import signature_list, study_methods
from biasline.reports.methods.references import cited_in
from biasline.reports.tables import as_csv, as_latex, cell_texts, column_digits

_TEMPLATES = Environment(
    loader=PackageLoader("biasline.reports"), autoescape=True, undefined=StrictUndefined
)


@dataclass(frozen=True)
class Report:
    """With a `study`, its computed `overview` and today's `drawings` follow the findings."""

    findings: Sequence[Finding]
    study: Study | None = None
    overview: Overview | None = None
    drawings: Sequence[ChartSnapshot] = ()


def render(report: Report) -> str:
    scripts, hashes = _scripts()
    methods = study_methods(report.study, report.drawings) if report.study else None
    pinned = [finding.drawing.methods for finding in report.findings]
    drawings = [*report.drawings, *(finding.drawing for finding in report.findings)]
    added = [work for drawing in drawings for work in drawing.references]
    return _TEMPLATES.get_template("report.html").render(
        report=report,
        methods=methods,
        references=cited_in(" ".join([*pinned, methods.paragraph if methods else ""]), added),
        signature_list=signature_list,
        cautions=list(dict.fromkeys(c for drawing in report.drawings for c in drawing.cautions)),
        scripts=scripts,
        hashes=Markup(hashes),
        today=datetime.now(UTC),
        version=version("biasline"),
        statuses=STATUS_NAMES,
        markdown=lambda text: Markup(to_html(text)),
        cell_texts=cell_texts,
        column_digits=column_digits,
        csv=lambda drawing: _embedded("text/csv", as_csv(drawing)),
        latex=lambda drawing: _embedded("text/x-tex", as_latex(drawing)),
    )


@cache
def _scripts() -> tuple[list[Markup], str]:
    """Plotly, the placing of labels and the report's own; and their hashes, for its policy."""
    sources = (
        files("plotly") / "package_data" / "plotly.min.js",
        files("biasline.figures") / "labels.js",
        files("biasline.reports") / "templates" / "report.js",
    )
    texts = [
        source.read_text(encoding="utf-8").replace("</script", r"<\/script") for source in sources
    ]
    digests = (base64.b64encode(hashlib.sha256(text.encode()).digest()).decode() for text in texts)
    return [Markup(text) for text in texts], " ".join(f"'sha256-{digest}'" for digest in digests)


def _embedded(media_type: str, text: str) -> str:
    return f"data:{media_type};charset=utf-8;base64,{base64.b64encode(text.encode()).decode()}"
