"""The works that a methods paragraph cites. Each measure declares its own."""

import re
from collections.abc import Iterable

from biasline.domain.benchmarks.published import PUBLISHED
from biasline.domain.measures.catalogue import MEASURES
from biasline.domain.measures.results import Signature
from biasline.domain.studies.study import Study

_WORKS = {
    "Benjamini and Hochberg (1995). Controlling the False Discovery Rate: A Practical and Powerful "
    "Approach to Multiple Testing. Journal of the Royal Statistical Society, Series B 57(1).",
    "Biderman, Schoelkopf, Sutawika, Gao and others (2024). Lessons from the Trenches on "
    "Reproducible Evaluation of Language Models. arXiv:2405.14782.",
    "Cruceta Barrero (2021). Learning how to Divert Attention in Multilingual Machine Translation "
    "to Mitigate Gender Bias. Thesis.",
    "Koh and Liang (2017). Understanding Black-box Predictions via Influence Functions. ICML.",
    "Martens and Grosse (2015). Optimizing Neural Networks with Kronecker-factored Approximate "
    "Curvature. ICML.",
    "Pruthi, Liu, Kale and Sundararajan (2020). Estimating Training Data Influence by Tracing "
    "Gradient Descent. NeurIPS.",
    "van der Wal, Jumelet, Schulz and Zuidema (2022). The Birth of Bias: A case study on the "
    "evolution of gender bias in an English language model. GeBNLP.",
    *(work for spec in MEASURES.values() for work in spec.references),
    *(source.references[0] for source in PUBLISHED.values()),
}


def cited_in(text: str, added: Iterable[str] = ()) -> list[str]:
    """Those of Biasline's own references that the text cites, and the `added` ones."""
    return sorted({work for work in _WORKS if _cites(text, work)} | {*added}, key=str.casefold)


def plugin_references(study: Study, signatures: Iterable[Signature]) -> list[str]:
    used = {signature.measure for signature in signatures}
    plugins = study.catalogue.of_origin("code")
    return [work for spec in plugins if spec.name in used for work in spec.references]


def _cites(text: str, work: str) -> bool:
    first = re.match(r"(.+?)(?:,| and | \().*?(\d{4})\)", work)
    return bool(first and re.search(rf"{first[1]}( et al\.| and \w+)?,? \(?{first[2]}", text))
