"""Splitting rows into cells, and telling a spreadsheet's quotation marks from a writer's."""

import re
from collections.abc import Generator
from contextlib import closing

from biasline.corpus.parallel.lines import LINE_LIMIT, raw_lines
from biasline.domain.corpora import TextFile

_QUOTED = re.compile(r'"(?:[^"]|"")*+"')
_CELL = re.compile(rf"\t( *{_QUOTED.pattern}[ \r]*(?=\t|\Z)|[^\t]*)")


def records(file: TextFile, quoted: bool) -> Generator[tuple[int, str, list[str]], None, None]:
    """Each row's first line number, text and cells. A quoted cell may hold tabs and line ends."""
    with closing(raw_lines(file)) as lines:
        numbered = enumerate(lines, start=1)
        for number, text in numbered:
            if not quoted or '"' not in text:
                yield number, text, text.split("\t")
                continue
            while text.count('"') % 2 and len(text) < LINE_LIMIT and (more := next(numbered, None)):
                text += "\n" + more[1]
            yield number, text, _CELL.findall("\t" + text)


def is_quoted(file: TextFile, width: int) -> bool:
    """Whether every quotation mark in the file is a spreadsheet's, and not by chance."""
    proofs = quoted = with_comma = 0
    bare = bare_comma = False
    with closing(records(file, quoted=True)) as rows:
        for _, text, cells in rows:
            if bare and '"' not in text:
                bare_comma = bare_comma or "," in text
                continue
            if "\n" in text or text.count("\t") >= len(cells):
                # A quotation that opens in one sentence and closes in a later one is no cell.
                whole = all(line.count("\t") == width - 1 for line in text.split("\n"))
                if whole or len(cells) != width or ("\n" in text and text.count("\t") >= width):
                    return False
                proofs += 1
            for cell in filter(None, map(str.strip, cells)):
                if '"' not in cell:
                    bare, bare_comma = bare or not cell.isdigit(), bare_comma or "," in cell
                elif _QUOTED.fullmatch(cell):
                    quoted += 1
                    proofs += '""' in cell[1:-1]
                    with_comma += "," in cell
                else:
                    return False
    # Some programs quote every cell, and Excel quotes exactly those with a comma.
    return proofs > 0 or (quoted > 4 and (not bare or (with_comma == quoted and not bare_comma)))


def is_escaped(cell: str) -> bool:
    return '""' in cell.strip()[1:-1] and _QUOTED.fullmatch(cell.strip()) is not None


def unquote(cell: str) -> str:
    cell = cell.strip()
    return cell[1:-1].replace('""', '"') if cell.startswith('"') else cell
