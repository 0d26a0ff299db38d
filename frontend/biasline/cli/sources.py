"""Arguments that are either a path or a name."""

from pathlib import Path

HUB_PREFIX = "hf:"


def as_path(argument: str | None) -> Path | None:
    """The path, if the argument is written like one or exists as one; else it is a name."""
    if not argument:
        return None
    path = Path(argument)
    return path if path.suffix or path.name != argument or path.exists() else None


def is_id(argument: str) -> bool:
    """Whether it names a run or a study on the server, and no file."""
    return argument.startswith(("run-", "study-")) and as_path(argument) is None
