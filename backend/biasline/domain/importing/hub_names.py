"""How a model on the Hugging Face hub is named."""

import re

from biasline.domain.errors import InputError

_SOURCE = re.compile(r"(?:hf:)?((?:\w[\w.-]*/)?\w[\w.-]*)(?:@(.+))?", re.ASCII)


def match_source(source: str) -> re.Match[str] | None:
    """Its groups are the repository and the revisions."""
    return _SOURCE.fullmatch(source.strip().removeprefix("https://huggingface.co/"))


def one_model(source: str) -> str:
    """`hf:OWNER/NAME` or `hf:OWNER/NAME@REVISION`."""
    match = match_source(source)
    if not match or re.search(r"[*?[,]", match[2] or ""):
        raise InputError(
            f"{source[:100]!r} is not one model on the hub; write hf:OWNER/NAME, like "
            "hf:google-t5/t5-small, with @REVISION if you need one."
        )
    return f"hf:{match[1]}" + (f"@{match[2]}" if match[2] else "")
