"""What a fork's training job changes in the text."""

import numpy as np
from sqlalchemy import Connection, update

from biasline.corpus.encoding import EncodedCorpus
from biasline.corpus.passages import Passages, Places
from biasline.domain.errors import InputError
from biasline.domain.forks import Fork
from biasline.domain.resources import Run
from biasline.domain.wording import plural
from biasline.store.claims import Claim
from biasline.store.rows import row_of
from biasline.store.study_axes import applied
from biasline.store.submission import log
from biasline.store.tables import runs, traces
from biasline.tracing.trace import Ranking
from biasline.training.edits import Drop, Edit, Swap


def prepare_edit(claim: Claim, run: Run, fork: Fork, corpus: EncodedCorpus) -> Edit:
    """The same at every start of the job. What it comes to is kept with the run."""
    edit = Edit()
    with claim.store.read() as connection:
        if fork.change in ("swap", "balance"):
            axis = applied(connection, run.study, fork.axis).axis
            edit = Swap(corpus, axis, fork.word, fork.change == "balance", run.seed)
        elif fork.change != "none":
            edit = Drop(corpus, _dropped(connection, fork, corpus, run.seed))
    if fork.effect is None:
        described = fork.model_copy(update={"effect": edit.effect}).model_dump()
        with claim.write(headway=False) as connection:
            connection.execute(update(runs).filter_by(id=run.id).values(fork=described))
            log(connection, claim.job, edit.effect)
    return edit


def _dropped(connection: Connection, fork: Fork, corpus: EncodedCorpus, seed: int) -> Places:
    count = fork.passages or 0
    if fork.trace:
        ranking = Ranking.from_bytes(row_of(connection, traces, fork.trace).ranking)
        if fork.towards:
            return ranking.towards(fork.towards)[:count]
        candidates = np.sort(ranking.numbers)
    else:
        candidates = np.arange(len(Passages(corpus)))
    if count > len(candidates):
        raise InputError(f"The text has {plural(len(candidates), 'passage')}; drop fewer.")
    return np.random.default_rng(seed).permutation(candidates)[:count]
