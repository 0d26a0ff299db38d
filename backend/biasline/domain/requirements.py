"""Checking installed libraries against the ranges that Biasline supports.

The light install leaves a training job's libraries as they are, so pip has not checked them.
"""

from functools import cache
from importlib import metadata

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from biasline.domain.errors import InputError


@cache
def supported() -> dict[str, SpecifierSet]:
    """The full install's dependencies. The light one records them as its extra `full`."""
    declared = map(Requirement, metadata.requires("biasline") or ())
    return {
        each.name: each.specifier
        for each in declared
        if each.specifier and (not each.marker or each.marker.evaluate({"extra": "full"}))
    }


@cache
def installed(name: str) -> str | None:
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return None


def unmet(*names: str) -> list[str]:
    """Those of the libraries that are missing, or in a version outside their range."""
    return [
        name
        for name in names
        if not (found := installed(name)) or not supported()[name].contains(found, prereleases=True)
    ]


def require(task: str, *names: str, otherwise: str = "") -> None:
    """`task` starts the error's sentence, and `otherwise` is a way out that installs nothing."""
    if lacking := unmet(*names):
        wanted = " ".join(
            f'"{name}{",".join(sorted(map(str, supported()[name]), reverse=True))}"'
            for name in lacking
        )
        found = ", ".join(f"{n} {installed(n)}" if installed(n) else f"no {n}" for n in lacking)
        raise InputError(
            f"{task} does not work in this environment, which has {found}; run "
            f"`pip install {wanted}`{f', or {otherwise}' if otherwise else ''}."
        )
