"""People's Markdown as Dash components, so that none of it is ever handed to the page as HTML."""

from typing import Any

from dash import html
from markdown_it.tree import SyntaxTreeNode

from biasline.dashboard.components.links import link
from biasline.reports.markdown import to_tree

_TAGS = (
    "p",
    "ul",
    "ol",
    "li",
    "blockquote",
    "em",
    "strong",
    "s",
    "table",
    "thead",
    "tbody",
    "tr",
    "th",
    "td",
)


def prose(text: str) -> Any:
    return html.Div(_children(to_tree(text)), className="prose")


def _children(node: SyntaxTreeNode) -> list[Any]:
    parts = (
        _children(child) if child.type == "inline" or child.hidden else [_part(child)]
        for child in node.children
    )
    return [part for group in parts for part in group]


def _part(node: SyntaxTreeNode) -> Any:
    match node.type:
        case "link":
            href = str(node.attrs["href"])
            outside: Any = {"target": "_blank", "rel": "noopener noreferrer"}
            return link(_children(node), href=href, **({} if href.startswith("/") else outside))
        case "heading":
            return html.P(html.Strong(_children(node)))
        case "code_inline":
            return html.Code(node.content)
        case "fence" | "code_block":
            return html.Pre(node.content)
        case "softbreak" | "hardbreak":
            return html.Br()
        case "hr":
            return html.Hr()
        case "ordered_list":
            return html.Ol(_children(node), start=str(node.attrs.get("start", 1)))
    if node.tag in _TAGS:
        return getattr(html, node.tag.capitalize())(_children(node))
    return node.content
