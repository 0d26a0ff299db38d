"""The state of a study's page, as its URL gives it."""

from typing import Literal
from urllib.parse import parse_qsl

from pydantic import Field, ValidationError

from biasline.domain.measures.erasure import JUDGED_K, SWEEP_STEPS
from biasline.domain.schema import Schema
from biasline.domain.studies.attribution import QUOTED
from biasline.domain.studies.rankings import LISTED
from biasline.figures.curves import BandKind
from biasline.figures.time_axis import Scale, TimeUnit


class View(Schema):
    """The URL's `step` is not here: scrubbing happens in the browser."""

    axis: str | None = None
    arm: str | None = None
    seed: int | None = None
    unit: TimeUnit = "tokens"
    scale: Scale = "log"
    band: BandKind = "all"
    split: Literal["family", "plain"] = "family"
    x: str | None = None
    y: str | None = None
    words: tuple[str, ...] | None = None
    map: str | None = None
    word: str | None = None
    trace: str | None = None
    towards: str | None = None
    top: int = Field(100, ge=1, le=QUOTED)
    revert: str | None = None  # like FROM-TO, in steps
    at: str | None = None  # the layer that is erased at
    ranking: str | None = None
    among: Literal["word", "all"] = "word"
    count: int = Field(LISTED, ge=1, le=QUOTED)
    eraser: Literal["inlp", "inlp_input"] = "inlp"
    k: int = Field(JUDGED_K, ge=1, le=SWEEP_STEPS)
    left: int | None = None
    arms: tuple[str, ...] | None = None  # each like STUDY:ARM
    quality: str | None = None
    other: str | None = None
    other_arm: str | None = None
    other_seed: int | Literal["all"] | None = None
    other_step: int | None = None
    measure: str | None = None
    quantity: str | None = None
    values: str | None = None
    benchmark: str | None = None
    score: str | None = None
    category: str | None = None
    since: str | None = None  # like STEP:ARM
    until: int | None = None
    listed: Literal["flipped", "all"] | None = None
    text: Literal["hidden", "shown"] | None = None
    item: str | None = None
    baseline: str | None = None
    variant: str | None = None
    lang: str | None = None
    example: str | None = None
    layer: int = 1
    head: int = 0  # the mean of all
    tau: float = Field(0.5, ge=1 / 8, le=8)
    typed: str = ""  # the ids of inquiries, with commas between


def parse_view(search: str) -> View:
    """A value that makes no sense gives way to the default, which the page's control then shows."""
    pairs = parse_qsl(search.removeprefix("?"), keep_blank_values=True)
    fields: dict[str, object] = dict(pairs)
    for name in fields.keys() & {"words", "arms"}:
        fields[name] = [value for key, value in pairs if key == name and value]
    try:
        return View.model_validate(fields)
    except ValidationError as error:
        wrong = {fault["loc"][0] for fault in error.errors()}
        return View.model_validate({k: v for k, v in fields.items() if k not in wrong})
