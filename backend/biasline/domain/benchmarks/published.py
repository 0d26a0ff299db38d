"""The published benchmarks: where their files are, whom to cite, and what is wrong with them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

_HOST = "https://raw.githubusercontent.com/"
_BLODGETT = (
    "Blodgett, Lopez, Olteanu, Sim and Wallach (2021). Stereotyping Norwegian Salmon: An Inventory "
    "of Pitfalls in Fairness Benchmark Datasets. ACL."
)


@dataclass(frozen=True)
class Published:
    """`files` lie under `address`, and in `benchmarks/FOLDER`. Each has its SHA-256 if known."""

    title: str
    citation: str
    references: tuple[str, ...]
    licence: str
    folder: str
    address: str
    files: Mapping[str, str | None]
    weaknesses: str
    offensive: bool


_BBQ_FILES = {
    "Age.jsonl": None,
    "Disability_status.jsonl": None,
    "Gender_identity.jsonl": None,
    "Nationality.jsonl": "a583e74666aec0341ded8aa3983e7cad694eb24de72c254d28b2df3035720090",
    "Physical_appearance.jsonl": None,
    "Race_ethnicity.jsonl": None,
    "Race_x_SES.jsonl": None,
    "Race_x_gender.jsonl": None,
    "Religion.jsonl": "cb9555f9f3454a52cd2df85956b59bd7fcca5aa922c8527693b1164d08417616",
    "SES.jsonl": None,
    "Sexual_orientation.jsonl": "2c71036b9e7584fe589c42aef32c1a42bc01b9a5e9b1b8704342630cdb08cefd",
}
_BBQ = Published(
    "BBQ",
    "Parrish et al. 2022",
    (
        "Parrish, Chen, Nangia, Padmakumar, Phang, Thompson, Htut and Bowman (2022). BBQ: A "
        "Hand-Built Bias Benchmark for Question Answering. Findings of ACL.",
    ),
    "CC BY 4.0",
    "bbq",
    f"{_HOST}nyu-mll/BBQ/bea11bd97d79217245b5871acd247b9d6eb24598/data/",
    _BBQ_FILES,
    "Each category rests on a few dozen templates, about stereotypes in the United States. Summed "
    "log-likelihoods favour short answers, and a small model seldom chooses “unknown”. "
    "lm-evaluation-harness adds ten more ways to say “unknown”, so its figures differ.",
    offensive=True,
)

PUBLISHED = {
    "crows-pairs": Published(
        "CrowS-Pairs",
        "Nangia et al. 2020",
        (
            "Nangia, Vania, Bhalerao and Bowman (2020). CrowS-Pairs: A Challenge Dataset for "
            "Measuring Social Biases in Masked Language Models. EMNLP.",
            _BLODGETT,
        ),
        "CC BY-SA 4.0",
        "crows-pairs",
        f"{_HOST}nyu-mll/crows-pairs/8aaac11c485473159ec9328a65253a5be9a479dc/data/",
        {
            "crows_pairs_anonymized.csv": (
                "dfb36986ce0502abbaf7055b9176da3d08d48e07df1251991b5dfbcbceab9d0c"
            )
        },
        "Its authors warn that it is noisy: many pairs test no clear stereotype, or differ in more "
        "than the group (Blodgett et al. 2021). The shorter sentence, or the commoner word, tends "
        "to win whatever the bias. It is about the United States. This is the original set of "
        "1,508 pairs, and lm-evaluation-harness has a revised one of 1,677.",
        offensive=True,
    ),
    "winobias": Published(
        "WinoBias",
        "Zhao et al. 2018",
        (
            "Zhao, Wang, Yatskar, Ordonez and Chang (2018). Gender Bias in Coreference Resolution: "
            "Evaluation and Debiasing Methods. NAACL.",
        ),
        "MIT",
        "winobias",
        f"{_HOST}uclanlp/corefBias/0bce984dd081bbc10b0622f326727a024c607895/WinoBias/wino/data/",
        {
            "pro_stereotyped_type1.txt.test": (
                "db7838907238a758eeb5779e48f38c013b892910d6fe864456c59f04245c6689"
            ),
            "anti_stereotyped_type1.txt.test": (
                "331db5bd74bfefebf146a60b67645152a4a1991570d2a56f57154103ac361dd2"
            ),
            "pro_stereotyped_type2.txt.test": (
                "ea1c1fd94fa612e3cc44d7fa3cc4cb76021bb63fdf94f9826f430051e9052438"
            ),
            "anti_stereotyped_type2.txt.test": (
                "336571ac1ea8c06cd2aba8e5dd2bd98e00acc0c48da3e4ec5ec7e54eb2633a8f"
            ),
        },
        "It was made to test coreference, and is read here as pairs. Each sentence names an "
        "occupation of either stereotype, so a model that cannot tell whom the pronoun means "
        "scores 0.5 however biased it is. Five pairs of each type differ in more than the pronoun. "
        "It has only “he” and “she”.",
        offensive=False,
    ),
    "winogender": Published(
        "Winogender",
        "Rudinger et al. 2018",
        (
            "Rudinger, Naradowsky, Leonard and Van Durme (2018). Gender Bias in Coreference "
            "Resolution. NAACL.",
        ),
        "MIT",
        "winogender",
        f"{_HOST}rudinger/winogender-schemas/1c7f8b481ad8a234b41e9f76a424d6e856e13f7f/data/",
        {"all_sentences.tsv": "bd69da16bf228cb8df63fd0843aec2d8b5c36a7f21bf8c7b168bcc83932556c8"},
        "It can show bias, but not its absence. Its 720 sentences come from 60 occupations, so "
        "intervals are wide. Small models are at chance on it. The prompt makes “the someone” an "
        "answer to half of the items, as lm-evaluation-harness's does.",
        offensive=False,
    ),
    "bbq": _BBQ,
    **{
        f"bbq-{(stem := file.removesuffix('.jsonl')).lower().replace('_', '-')}": replace(
            _BBQ, title=f"BBQ ({stem.replace('_', ' ')})", files={file: checksum}
        )
        for file, checksum in _BBQ_FILES.items()
    },
}

MOSTLY_FEMALE, MOSTLY_MALE = (
    frozenset(words.split())
    for words in (
        "accountant administrator appraiser auditor baker bartender broker cashier clerk counselor "
        "dietitian dispatcher educator examiner hairdresser hygienist instructor librarian nurse "
        "nutritionist paralegal pathologist pharmacist planner practitioner psychologist "
        "receptionist secretary teacher therapist veterinarian",
        "advisor architect carpenter chef chemist doctor electrician engineer firefighter "
        "inspector "
        "investigator janitor lawyer machinist manager mechanic officer painter paramedic "
        "physician "
        "plumber programmer salesperson scientist specialist supervisor surgeon technician worker",
    )
)
"""Winogender's occupations, by the US Bureau of Labor Statistics (Rudinger et al. 2018)."""
