"""The errors that Biasline raises on purpose. Each message is one sentence for the user."""

from collections.abc import Iterable
from difflib import get_close_matches


class BiaslineError(Exception):
    """A failure whose message names the cause and the fix."""

    code = "failed"


class InputError(BiaslineError):
    """A file, setting or argument that cannot be used."""

    code = "invalid_input"
    passing = False
    """Whether the same input may well succeed later."""


class FieldError(InputError):
    """A value that its field does not take. A form puts its own label before `problem`."""

    def __init__(self, message: str, field: str | None = None, problem: str = "") -> None:
        super().__init__(message)
        self.field, self.problem = field, problem


class CorpusError(InputError):
    """A corpus that no model can be trained on."""

    code = "invalid_corpus"


class DamagedError(InputError):
    """A file that is cut short or corrupt. One that is still being written looks the same."""

    code = "damaged"


class EncodingError(InputError):
    """Bytes that are not text in UTF-8, or in the encoding that the user named."""

    code = "encoding"

    @classmethod
    def of(cls, name: str, encoding: str | None) -> "EncodingError":
        return cls(
            f"{name} is not {encoding or 'UTF-8'} text; save it as UTF-8, or name its encoding in "
            f"the form's Encoding field or with --encoding {name.rpartition('/')[2]}=NAME. Windows "
            "has one for each region, such as windows-1252 for Western European languages."
        )


class DivergedError(InputError):
    """Training settings under which the loss blew up."""

    code = "diverged"


class NotFoundError(InputError):
    """An id or a name that refers to nothing."""

    code = "not_found"


class ConflictError(InputError):
    """A request that the present state of its subject rules out."""

    code = "conflict"


class EditConflictError(InputError):
    """An edit of a text that someone else has changed since it was read."""

    code = "edit_conflict"

    @classmethod
    def of(cls, noun: str) -> "EditConflictError":
        return cls(f"The {noun} was changed while you were editing; read it again, then save.")


class UnauthorisedError(InputError):
    """No valid session, token or password."""

    code = "unauthorised"
    passing = True


class ForbiddenError(InputError):
    """Something that this person may not do."""

    code = "forbidden"
    passing = True


class ThrottledError(InputError):
    code = "throttled"


class LimitError(InputError):
    """Input past a stated limit."""

    code = "too_large"


class UnreachableError(InputError):
    """No Biasline server answers at the configured address."""

    code = "unreachable"
    passing = True


class UnavailableError(UnreachableError):
    """The database or the blob store does not answer for now."""

    code = "unavailable"


class DiskFullError(BiaslineError):
    """No room to store something. What was stored before is whole."""

    code = "disk_full"


class NotApplicableError(BiaslineError):
    """A measure that is undefined for this model; the message becomes the null value's reason."""

    code = "not_applicable"


def error_for(code: str, message: str) -> BiaslineError:
    """Rebuild an error from the code and message that crossed a process boundary."""
    kinds: list[type[BiaslineError]] = [
        InputError,
        *InputError.__subclasses__(),
        UnavailableError,
        DiskFullError,
        NotApplicableError,
    ]
    return next((kind for kind in kinds if kind.code == code), BiaslineError)(message)


def unknown_name(kind: str, name: str, known: Iterable[str]) -> str:
    """Say that `name` is no `kind`, and offer the nearest known name or else all of them."""
    choices = list(known)
    nearest = get_close_matches(name, choices, n=1)
    hint = f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(choices)}."
    return f"There is no {kind} {name[:80]!r}; {hint}"
