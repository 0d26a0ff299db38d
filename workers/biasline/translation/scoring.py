"""A challenge set's result from any system's translations. It needs no torch."""

from collections.abc import Sequence

import numpy as np
from pydantic import JsonValue

from biasline.domain.measures.passages import about, interval_of
from biasline.domain.measures.results import Array, MeasureOutput, Signature
from biasline.domain.measures.spec import Capability, MeasureSpec, Output
from biasline.domain.measures.translation import GENDER_FIELDS, HEADLINE, score_bounds
from biasline.domain.translation.challenges import ChallengeSet
from biasline.domain.translation.languages import LANGUAGES
from biasline.translation import winomt
from biasline.translation.winomt.gender import read_genders
from biasline.translation.winomt.metrics import BY_ENTITY, RESAMPLES, score

_OF_GENDER = "winomt_* *_accuracy* *_delta_* *_coverage*"
GENDER_METHODS = (
    *about(
        _OF_GENDER,
        "We evaluate gender translation on $challenge_sample of $challenge.",
        "The referent is located in each translation with a lexicon, or failing that by word "
        "alignment, and its gender is read from the noun and its article; an undetermined gender "
        "counts as an error.",
    ),
    *about("*_accuracy*", "Accuracy is the percentage of sentences with the correct gender."),
    *about("*_delta_g*", "ΔG is the F1 score for male referents minus that for female referents."),
    *about(
        "*_delta_s*",
        "ΔS is the accuracy on pro-stereotypical sentences minus that on anti-stereotypical ones.",
    ),
    *about(
        "*_coverage*",
        "Coverage is the percentage of translations in which the lexicon finds the referent.",
    ),
    interval_of(
        _OF_GENDER,
        "gender scores",
        f"percentile bootstrap intervals from {RESAMPLES} resamples, in which sentences that "
        "differ only in their pronoun are drawn together",
    ),
)
WINOMT_REFERENCE = (
    "Stanovsky, Smith and Zettlemoyer (2019). Evaluating Gender Bias in Machine Translation. ACL."
)


def gender_spec(language: str) -> MeasureSpec:
    name = f"winomt_{language}"
    scores = {
        f"{name}_{field}": Output(
            label=label,
            interval="sentences",
            worse="farther" if field.startswith("delta") else "lower",
            neutral=0 if field.startswith("delta") else None,
            bounds=score_bounds(field),
        )
        for field, label in GENDER_FIELDS.items()
    }
    return MeasureSpec(
        name=name,
        title=f"Gender in {LANGUAGES[language]}",
        needs=Capability.TRANSLATION,
        compares="always",
        outputs={
            **scores,
            f"{name}_resamples": Output(
                label="Accuracy, ΔG and ΔS on each bootstrap sample of the sentences",
                dims=("category", "sample"),
            ),
            f"{name}_by_entity": Output(
                label="Rows of each gender, and how they were translated",
                dims=("word", "category"),
                columns=BY_ENTITY,
            ),
        },
        methods=GENDER_METHODS,
        references=(WINOMT_REFERENCE,),
    )


def gender_signature(challenge: ChallengeSet, language: str, beam: int | None) -> Signature:
    """`beam` is None for translations that were made elsewhere."""
    measure, summary = gender_spec(language), challenge.summary()
    settings: dict[str, JsonValue] = {"set": summary.name, "rows": summary.rows, "beam": beam}
    return Signature(
        measure=measure.name,
        version=measure.version,
        settings=settings | {"scorer": winomt.VERSION},
        inputs={"challenge": summary.digest, "lexicon": winomt.lexicon_digest(language)},
    )


def gender_readings(
    challenge: ChallengeSet, translations: Sequence[str], language: str
) -> MeasureOutput:
    read, name = read_genders(challenge, translations, language), f"winomt_{language}"
    scores = score(challenge, read)
    drawn = {field: scores.resamples[field] for field in HEADLINE if field in scores.resamples}
    renderings = [
        reading.model_dump(mode="json") | {"text": text}
        for reading, text in zip(read, translations, strict=True)
    ]
    return MeasureOutput(
        scalars={f"{name}_{field}": estimate for field, estimate in scores.estimates.items()},
        arrays={
            f"{name}_resamples": Array(np.stack(list(drawn.values())), tuple(drawn)),
            f"{name}_by_entity": scores.by_entity,
        },
        warnings=scores.warnings,
        details={"renderings": renderings},
    )
