"""What the methods paragraph of a trace's or a fork's chart says besides the measures."""

from collections.abc import Sequence

from biasline.domain.studies.attribution import Attribution
from biasline.domain.studies.run import Run


def trace_sentences(run: Run, found: Attribution) -> str:
    how = "with weights interpolated between checkpoints."
    if found.accounts[-1].relative:
        how = (
            "as recorded while training again, less what a mention gives to the other targets too. "
            "Towards a group, only passages with a word of either group within 35 tokens of the "
            "word are listed."
        )
    return (
        f"The trace is of seed {run.seed} alone, up to step {found.accounts[-1].step:,}. After "
        "TracIn (Pruthi et al. 2020), a passage's push is its loss's gradient on the word's "
        "embedding, along the axis as it lies at the end, times the step size, summed over its "
        f"readings, {how} Its counts and PMI are in the model's own tokens."
    )


def fork_sentences(forks: Sequence[Run]) -> str:
    return (
        f"The forks are of seed {forks[0].seed} alone, and go on from its checkpoints with the "
        f"same batches and random numbers: {'; '.join(run.arm for run in forks)}. Relative bias "
        "is the word's embedding bias minus the mean of the other targets'."
    )
