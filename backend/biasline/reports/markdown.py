"""The Markdown of comments and notes: no HTML, no images, and only links that lead to a page."""

import re

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return bool(re.match(r"https?://|mailto:|/(?![/\\])", url.strip(), re.IGNORECASE))


_PARSER = _Parser("commonmark", {"html": False, "breaks": True})
_PARSER.enable(["table", "strikethrough"]).disable("image")


def to_html(text: str) -> str:
    return str(_PARSER.render(text))


def to_tree(text: str) -> SyntaxTreeNode:
    return SyntaxTreeNode(_PARSER.parse(text))


def to_plain(text: str) -> str:
    """The words alone, on one line."""
    parts = (part for block in _PARSER.parse(text) for part in (*(block.children or [block]), None))
    return " ".join(
        "".join(p.content if p and "break" not in p.type else " " for p in parts).split()
    )
