"""No page or script names an address in a way that would leave the server's prefix out."""

import ast
import re
from importlib.resources import files
from pathlib import Path

import pytest

DASHBOARD = Path(str(files("biasline.dashboard")))

_IN_SCRIPT = re.compile(
    r"""(?: \b(?:fetch|open|assign|visit|URL|EventSource)\(
          | \.open\([^,()]+,
          | State\(null,\ "",
          | \b(?:href|src|action|location)\s*[:=]
        )\s*["'`]/""",
    re.VERBOSE,
)


def bare_in_python(source):
    """Lines with an address that neither `link` nor `at` makes, or an anchor that could get one."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Call) and (name := ast.unparse(node.func)) != "link":
            given = [k.value for k in node.keywords if k.arg in ("href", "src", "action")]
            is_bare = any(not re.match(r"at\(|f?'data:", ast.unparse(each)) for each in given)
            if is_bare or name in ("html.A", "dcc.Link", "dmc.Anchor", "dmc.NavLink"):
                yield node.lineno


def bare_in_script(source):
    return [n for n, line in enumerate(source.splitlines(), 1) if _IN_SCRIPT.search(line)]


def bare_in_styles(source):
    return re.findall(r"""url\(["']?/.*?\)""", source)


@pytest.mark.parametrize(
    ("suffix", "find"), [("py", bare_in_python), ("js", bare_in_script), ("css", bare_in_styles)]
)
def test_every_address_goes_through_link_or_at(suffix, find):
    paths = [path for path in DASHBOARD.rglob(f"*.{suffix}") if path.name != "links.py"]
    assert paths
    assert [(path.name, place) for path in paths for place in find(path.read_text())] == []


@pytest.mark.parametrize(
    ("find", "source"),
    [
        (bare_in_python, 'html.A("Jobs", id="later")'),
        (bare_in_python, 'html.Img(src=f"/assets/{name}")'),
        (bare_in_script, "await fetch(`/api/v1/me`)"),
        (bare_in_script, 'request.open("GET", "/api/v1/me")'),
        (bare_in_script, 'element("a", { href: "/jobs" })'),
        (bare_in_script, 'link.href = "/jobs"'),
        (bare_in_styles, 'a { background: url("/assets/logo.svg") }'),
    ],
)
def test_an_address_without_the_prefix_is_noticed(find, source):
    assert list(find(source))
