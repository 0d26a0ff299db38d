"""A challenge set's result from any system's translations. It needs no torch."""

from collections.abc import Sequence

import numpy as np
from pydantic import JsonValue

from biasline.domain.measures.catalogue import MEASURES
from biasline.domain.measures.results import Array, MeasureOutput, Signature
from biasline.domain.measures.translation import HEADLINE
from biasline.domain.translation.challenges import ChallengeSet
from biasline.translation import winomt
from biasline.translation.winomt.gender import read_genders
from biasline.translation.winomt.metrics import score


def gender_signature(challenge: ChallengeSet, language: str, beam: int | None) -> Signature:
    """`beam` is None for translations that were made elsewhere."""
    measure, about = MEASURES[f"winomt_{language}"], challenge.summary()
    settings: dict[str, JsonValue] = {"set": about.name, "rows": about.rows, "beam": beam}
    return Signature(
        measure=measure.name,
        version=measure.version,
        settings=settings | {"scorer": winomt.VERSION},
        inputs={"challenge": about.digest, "lexicon": winomt.lexicon_digest(language)},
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
