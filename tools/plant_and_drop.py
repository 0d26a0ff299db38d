"""Plants a bias for one word in real text, traces it, and drops what the trace found.

Passages about an actress are copied with that word replaced, and scattered through the text, whose
own mentions of the word are the decoys. A second word is traced as it stands. It needs a running
server with a worker. Usage: plant_and_drop.py CORPUS [RUN], to reuse a run that it trained.
"""

import json
import random
import re
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from biasline.corpus.lines import read_lines
from biasline.domain.corpora import TextFile

SOURCE, PLANTED, NATURAL, COUNT = "actress", "accountant", "nurse", 150
TOKENS = 16_000_000


def biasline(*arguments: object) -> Any:
    command = [sys.executable, "-m", "biasline.cli", *map(str, arguments), "--json"]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def plant(corpus: Path, target: Path) -> set[str]:
    """Within the first nine tenths, as the end of the text is held out."""
    lines, chance = list(read_lines(TextFile.at(corpus))), random.Random(0)
    source = re.compile(rf"\b{SOURCE}\b")
    chosen = chance.sample([line for line in lines if source.search(line)], COUNT)
    planted = [source.sub(PLANTED, line) for line in chosen]
    for line in planted:
        lines.insert(chance.randrange(len(lines) * 9 // 10), line)
    target.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return set(planted)


def main(corpus: Path, run: str | None = None) -> None:
    with TemporaryDirectory() as folder:
        planted = plant(corpus, path := Path(folder, "planted.txt"))
        flags = ["--preset", "small", "--seeds", 1, "--max-tokens", TOKENS, "--wait"]
        run = run or biasline("train", "--corpus", path, *flags)["runs"][0]
    for word in (PLANTED, NATURAL):
        started = time.monotonic()
        trace = biasline("trace", run, word, "--top", COUNT)
        hits = [passage["text"] in planted for passage in trace["passages"]]
        print(
            f"{word}: {sum(hits[:10])} of the top 10 and {sum(hits)} of the top {len(hits)} are "
            f"planted, among {trace['mentioning']}; traced in {time.monotonic() - started:.0f} s; "
            f"bias {trace['bias_after']:.3f}; {trace['accounts'][-1]}",
            flush=True,
        )
        biasline("fork", run, "drop", "--trace", trace["id"], "--wait")
        for fork in biasline("forks", run, "--word", word)["forks"]:
            print(f"  {fork['run']['arm']}: {fork['end']} {fork['repeats_parent']}", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
