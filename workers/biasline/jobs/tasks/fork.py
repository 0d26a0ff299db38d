"""What a fork's training job changes in the text."""

import numpy as np
from sqlalchemy import Connection, update

from biasline.attribution.tracin import Ranking
from biasline.corpus.encoding import EncodedCorpus
from biasline.corpus.passages import Passages, Places
from biasline.domain.errors import InputError
from biasline.domain.formatting import plural
from biasline.domain.studies.forks import Fork
from biasline.domain.studies.run import Run
from biasline.jobs.tasks.corpus import settings_of
from biasline.store.db.queries import row_of
from biasline.store.db.tables import runs, traces
from biasline.store.queue.leases import Lease
from biasline.store.queue.submit import log
from biasline.store.studies.study_axes import get_study_axis
from biasline.training.interventions import Drop, Edit, Flags, Swap
from biasline.training.reading_order import ReadingOrder


def prepare_edit(lease: Lease, run: Run, fork: Fork, corpus: EncodedCorpus) -> Edit:
    """The same at every start of the job. What it comes to is kept with the run."""
    edit, order = Edit(), ReadingOrder.of(len(corpus.ids), settings_of(run))

    def is_read(positions: Places) -> Flags:
        return order.times_read(positions, fork.step, fork.until) > 0

    with lease.store.read() as connection:
        if fork.change in ("swap", "balance"):
            axis = get_study_axis(connection, run.study, fork.axis).axis
            edit = Swap(corpus, axis, fork.word, fork.change == "balance", run.seed, is_read)
        elif fork.change != "none":
            passages = Passages(corpus)
            tokens = passages.sampled(order.settings.bptt)  # so that every window has one
            read = np.unique(passages.at(tokens[is_read(tokens)]))
            edit = Drop(corpus, _dropped(connection, fork, read, run.seed))
    if fork.effect is None:
        described = fork.model_copy(update={"effect": edit.effect}).model_dump()
        with lease.write(progress=False) as connection:
            connection.execute(update(runs).filter_by(id=run.id).values(fork=described))
            log(connection, lease.job, edit.effect)
    return edit


def _dropped(connection: Connection, fork: Fork, read: Places, seed: int) -> Places:
    """Only passages that the fork would have `read`, so that it and its control lose as many."""
    candidates, count = read, fork.passages or 0
    if fork.trace:
        ranking = Ranking.from_bytes(row_of(connection, traces, fork.trace).ranking)
        traced = ranking.towards(fork.towards) if fork.towards else np.sort(ranking.numbers)
        candidates = traced[np.isin(traced, read)]
    if count > len(candidates):
        raise InputError(
            f"Between steps {fork.step:,} and {fork.until:,} the run reads "
            f"{plural(len(candidates), 'such passage')}; drop fewer, or fork a longer stretch."
        )
    ordered = candidates if fork.towards else np.random.default_rng(seed).permutation(candidates)
    return ordered[:count]
