"""What ten times as much costs. "About ten times" is taken as up to twelve."""

from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from tempfile import mkdtemp

import httpx

from benchmarks.material import AXIS
from benchmarks.stocking import add_study, multiply, serving
from benchmarks.timing import in_turn, ratio, threads, timed
from biasline.corpus.lines import read_lines
from biasline.corpus.statistics import corpus_statistics
from biasline.domain.axes.axis import Axis
from biasline.domain.corpora import TextFile
from biasline.measures.inputs import Inputs
from biasline.measures.registry import run_measure
from biasline.store.studies.runs import touch

ABOUT_TEN, ABOUT_ONE = 12, 1.2


def scaling(material):
    """Ten times the corpus, the target words, the checkpoints and the runs."""
    with threads(1):
        _corpus(material)
        _targets(material)
    _stores(material)


def _corpus(material):
    whole, tenth = material.articles, material.folder / "tenth.txt"
    with tenth.open("w", encoding="utf-8") as file:
        file.writelines(f"{line}\n" for line in islice(read_lines(whole), 0, None, 10))

    def read(file):
        material.encoded(file, "small", Path(mkdtemp(dir=material.folder)))
        corpus_statistics(file, AXIS)

    times, _ = in_turn(material.repeats, lambda: read(whole), lambda: read(TextFile.at(tenth)))
    ratio("ids and PMI of ten times the text", *times, at_most=ABOUT_TEN)


def _targets(material):
    model, taken = material.model, AXIS.all_words()
    words = [word for word in model.vocabulary.words if word.isalpha() and word not in taken]

    def measure(count):
        """Other words each time, so that no sentence has been read before."""
        targets = [words.pop() for _ in range(count)]
        words[:0] = targets
        axis = Axis.parse(
            {"name": "many", "groups": AXIS.model_dump()["groups"], "targets": targets}
        )
        inputs = Inputs(axis, material.templates)
        return [
            run_measure(name, model, inputs)
            for name in ("embedding_bias", "sts_bias", "likelihood_bias")
        ]

    times, _ = in_turn(material.repeats, lambda: measure(540), lambda: measure(54))
    ratio("the three biases of 540 targets against 54", *times, at_most=ABOUT_TEN)


def _stores(material):
    with ExitStack() as stack:
        http = stack.enter_context(httpx.Client(timeout=600))
        (small, few), (large, many) = (
            stack.enter_context(serving(material.folder / name)) for name in ("few", "many")
        )
        alone, among = (add_study(store, material, 2, 20) for store in (few, many))
        multiply(many, 100)

        def compare(work, larger, smaller, at_most):
            """Each side is a server, its store, a study and a path. The study changes each time."""

            def timer(side):
                lab, store, study, path = side
                with store.write() as connection:
                    touch(connection, study.runs[0].id)
                url = f"{lab.url}/api/v1/{path.format(study=study.id, run=study.runs[0].id)}"
                return timed(lambda: http.get(url).raise_for_status())

            times, _ = in_turn(5 * material.repeats, larger, smaller, timer=timer)
            ratio(work, *times, at_most=at_most)

        series, overview = "runs/{run}/series?measure=probe_accuracy", "studies/{study}/overview"
        for name, path in (("a run's curve", series), ("an overview", overview)):
            sides = (large, many, among, path), (small, few, alone, path)
            compare(f"{name} among 200 runs against 2", *sides, ABOUT_ONE)
        for name, sizes in (("checkpoints", (2, 200)), ("runs", (20, 20))):
            sides = [
                (small, few, study, overview) for study in (add_study(few, material, *sizes), alone)
            ]
            compare(f"an overview of ten times the {name}", *sides, ABOUT_TEN)
