"""What a fork's training job changes in the text."""

import numpy as np
from sqlalchemy import Connection, update

from biasline.corpus.encoding import EncodedCorpus
from biasline.corpus.passages import Passages, Places
from biasline.domain.errors import InputError
from biasline.domain.forks import Fork
from biasline.domain.resources import Run
from biasline.domain.wording import plural
from biasline.jobs.corpora import settings_of
from biasline.store.claims import Claim
from biasline.store.rows import row_of
from biasline.store.study_axes import applied
from biasline.store.submission import log
from biasline.store.tables import runs, traces
from biasline.tracing.trace import Ranking
from biasline.training.edits import Drop, Edit, Flags, Swap
from biasline.training.reading_order import ReadingOrder


def prepare_edit(claim: Claim, run: Run, fork: Fork, corpus: EncodedCorpus) -> Edit:
    """The same at every start of the job. What it comes to is kept with the run."""
    edit, order = Edit(), ReadingOrder.of(len(corpus.ids), settings_of(run))

    def is_read(positions: Places) -> Flags:
        return order.times_read(positions, fork.step, fork.until) > 0

    with claim.store.read() as connection:
        if fork.change in ("swap", "balance"):
            axis = applied(connection, run.study, fork.axis).axis
            edit = Swap(corpus, axis, fork.word, fork.change == "balance", run.seed, is_read)
        elif fork.change != "none":
            passages = Passages(corpus)
            tokens = passages.sampled(order.settings.bptt)  # so that every window has one
            read = np.unique(passages.at(tokens[is_read(tokens)]))
            edit = Drop(corpus, _dropped(connection, fork, read, run.seed))
    if fork.effect is None:
        described = fork.model_copy(update={"effect": edit.effect}).model_dump()
        with claim.write(headway=False) as connection:
            connection.execute(update(runs).filter_by(id=run.id).values(fork=described))
            log(connection, claim.job, edit.effect)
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
