"""The refusal of a checkpoint that can be read once its owner has supplied or said something."""

from collections.abc import Mapping

from biasline.domain.errors import InputError
from biasline.domain.importing.imports import Need
from biasline.domain.importing.options import ReadingOptions


class IncompleteError(InputError):
    """What it `needs` either `is_absent`, or is there but does not fit.

    `answers` are the reading options that would settle it, by a sentence that says each.
    """

    def __init__(
        self,
        message: str,
        needs: Need | None = None,
        known: str | None = None,
        is_absent: bool = False,
        answers: Mapping[str, ReadingOptions] | None = None,
    ) -> None:
        super().__init__(message)
        self.needs, self.architecture, self.is_absent = needs, known, is_absent
        self.answers = dict(answers or {})


def lacking_base(name: str, cause: str) -> IncompleteError:
    """`cause` follows "and", with the adapter as its subject."""
    return IncompleteError(
        f"{name} is an adapter, which needs its base model, and {cause}; give the model that it "
        "was trained on (--base).",
        "base",
        "PEFT adapter",
    )


def unfetched_base(name: str, base: str, error: InputError) -> IncompleteError:
    cause = str(error).partition(";")[0].rstrip(".")
    refusal = lacking_base(name, f"{base!r}, which it names, cannot be had ({cause})")
    refusal.passing = error.passing
    return refusal


def doubtful_base(name: str, base: str) -> IncompleteError:
    return IncompleteError(
        f"{name} holds a whole model beside an adapter that names {base!r} as its base, so that "
        "model may have the adapter merged in already; give the base (--base), which may be this "
        "same folder.",
        "base",
        "PEFT adapter",
    )
