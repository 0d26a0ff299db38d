"""From a request for a fork to what it changes, and to the controls that go with it."""

from typing import Any

from biasline.domain.axes.axis import Axis
from biasline.domain.errors import ConflictError, InputError, unknown_name
from biasline.domain.formatting import plural
from biasline.domain.studies.attribution import DROPPED, ForkRequest, Trace, side_of
from biasline.domain.studies.forks import Fork

_UNCHANGED = "Unchanged"


def design_fork(
    request: ForkRequest, parent: str, step: int, until: int, axis: Axis, trace: Trace | None
) -> Fork:
    fields: dict[str, Any] = {"parent": parent, "step": step, "until": until}
    fields |= request.model_dump(include={"change", "word", "passages"})
    if request.change in ("swap", "balance"):
        if request.word is not None and request.word not in axis.targets:
            raise InputError(unknown_name("target word", request.word, axis.targets))
        verb = "swapped" if request.change == "swap" else "balanced"
        scope = f" around “{request.word}”" if request.word else ""
        return Fork(title=f"{axis.label} words {verb}{scope}", axis=axis.key, **fields)
    if trace is None:
        title = _random_title(request.passages, None) if request.passages else _UNCHANGED
        return Fork(title=title, **fields)
    if (found := trace.attribution) is None:
        raise ConflictError(f"The trace is {trace.status}, so it has no passages to drop.")
    fields |= {"word": trace.word, "axis": axis.key, "trace": trace.id}
    fields["traced"] = trace.start, trace.end
    if request.change == "drop_random":
        _require(request.passages or 1, found.mentioning, f"with “{trace.word}”")
        return Fork(title=_random_title(request.passages or 1, trace.word), **fields)
    if request.either_way:
        fields["passages"] = count = request.passages or min(DROPPED, found.mentioning) or 1
        _require(count, found.mentioning, f"with “{trace.word}”")
        title = f"Without {plural(count, 'passage')} that pushed “{trace.word}” most, either way"
        return Fork(title=title, towards="both", **fields)
    side = side_of(axis, request.towards) if request.towards else found.leaning
    group, available = axis.groups[side == "b"].name, found.pushing[side == "b"]
    fields["passages"] = count = request.passages or min(DROPPED, available) or 1
    _require(count, available, f"that pushed “{trace.word}” towards {group}")
    title = f"Without {plural(count, 'passage')} that pushed “{trace.word}” towards {group}"
    return Fork(title=title, towards=side, **fields)


def controls_of(fork: Fork) -> list[Fork]:
    span = fork.model_dump(include={"parent", "step", "until"})
    unchanged = [Fork(change="none", title=_UNCHANGED, **span)] * (fork.change != "none")
    if fork.change != "drop":
        return unchanged
    title = _random_title(fork.passages or 0, fork.word)
    changes = {"change": "drop_random", "title": title, "towards": None}
    return [fork.model_copy(update=changes), *unchanged]


def _random_title(count: int, word: str | None) -> str:
    return f"Without {plural(count, 'random passage')}" + (f" with “{word}”" if word else "")


def _require(count: int, available: int, kind: str) -> None:
    if count > available:
        way = "drop at most that many" if available else "there is nothing to drop"
        raise InputError(f"The trace has {plural(available, 'passage')} {kind}; {way}.")
