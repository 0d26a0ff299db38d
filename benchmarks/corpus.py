"""From a text to its token ids and PMI, against `wc -w`."""

import os
import subprocess
from itertools import islice
from pathlib import Path
from tempfile import mkdtemp

import numpy as np

from benchmarks.material import AXIS
from benchmarks.timing import duration, in_turn, ratio, report, require_same, threads
from biasline.corpus.lines import read_lines
from biasline.corpus.statistics import corpus_statistics
from tests.support import plain


def corpus(material):
    """Token ids for the `paper` preset and PMI, each from the file, on one thread."""
    file, _ = material.articles, material.templates

    def count():
        environment = os.environ | {"LC_ALL": "C.UTF-8"}  # so that it reads the text as text
        return subprocess.run(
            ["wc", "-w", file.path], capture_output=True, env=environment, check=True
        )

    with threads(1):
        (of_ids, of_pmi, of_wc), (encoded, result, _) = in_turn(
            material.repeats,
            lambda: material.encoded(file, "paper", Path(mkdtemp(dir=material.folder))),
            lambda: corpus_statistics(file, AXIS),
            count,
        )
    # `wc` splits at spaces alone, so the answers are held to the plain definitions.
    lines, position = read_lines(file), 0
    while block := list(islice(lines, 10_000)):
        ids = [row for line in block for row in encoded.vocabulary.encode_line(line)]
        stored = encoded.ids[position : position + len(ids)]
        np.testing.assert_array_equal(stored, ids[: len(stored)])
        position += len(ids)
    expected = plain.pmi(" ".join(read_lines(file)), AXIS.targets, set(AXIS.groups[1].words))
    require_same(result.readings.arrays["pmi_b"].by_label(), expected, rtol=1e-12)
    parts = f"ids {duration(np.median(of_ids))}, PMI {duration(np.median(of_pmi))}"
    report(f"{result.readings.scalars['corpus_tokens'].value:,.0f} tokens", parts)
    ratio("against wc -w", of_ids + of_pmi, of_wc, at_most=8)
