"""The works that a methods paragraph can cite."""

import re

_WORKS = {
    ("Belrose", 2023): "Belrose, Schneider-Joseph, Ravfogel, Cotterell, Raff and Biderman (2023). "
    "LEACE: Perfect linear concept erasure in closed form. NeurIPS.",
    ("Caliskan", 2017): "Caliskan, Bryson and Narayanan (2017). Semantics derived automatically "
    "from language corpora contain human-like biases. Science 356(6334).",
    ("Cruceta Barrero", 2021): "Cruceta Barrero (2021). Learning how to Divert Attention in "
    "Multilingual Machine Translation to Mitigate Gender Bias. Thesis.",
    ("Gonen", 2019): "Gonen and Goldberg (2019). Lipstick on a Pig: Debiasing Methods Cover up "
    "Systematic Gender Biases in Word Embeddings But do not Remove Them. NAACL.",
    ("Haghighatkhah", 2022): "Haghighatkhah, Fokkens, Sommerauer, Speckmann and Verbeek (2022). "
    "Better Hit the Nail on the Head than Beat around the Bush: Removing Protected Attributes "
    "with a Single Projection. EMNLP.",
    ("Post", 2018): "Post (2018). A Call for Clarity in Reporting BLEU Scores. WMT.",
    ("Pruthi", 2020): "Pruthi, Liu, Kale and Sundararajan (2020). Estimating Training Data "
    "Influence by Tracing Gradient Descent. NeurIPS.",
    ("Ravfogel", 2020): "Ravfogel, Elazar, Gonen, Twiton and Goldberg (2020). Null It Out: "
    "Guarding Protected Attributes by Iterative Nullspace Projection. ACL.",
    ("Salazar", 2020): "Salazar, Liang, Nguyen and Kirchhoff (2020). Masked Language Model "
    "Scoring. ACL.",
    ("Stanovsky", 2019): "Stanovsky, Smith and Zettlemoyer (2019). Evaluating Gender Bias in "
    "Machine Translation. ACL.",
    ("van der Wal", 2022): "van der Wal, Jumelet, Schulz and Zuidema (2022). The Birth of Bias: A "
    "case study on the evolution of gender bias in an English language model. GeBNLP.",
}


def cited_in(text: str) -> list[str]:
    return [
        work
        for (author, year), work in _WORKS.items()
        if re.search(rf"{author}( et al\.| and \w+)? \(?{year}", text)
    ]
