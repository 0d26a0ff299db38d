"""The methods of reverting blocks, and of ranking training examples."""

from biasline.analysis.examples import subject_of
from biasline.domain.formatting import plural
from biasline.domain.studies.rankings import Listing


def revert_sentences(span: str) -> str:
    return (
        f"For the change from {span}, the embedding, each block and the head of the later "
        "checkpoint were replaced in turn by the earlier one's. A share is the part of the gap's "
        "change that this undoes, with a 95% delta-method interval over words, prompts and any "
        "seeds."
    )


def ranking_sentences(listing: Listing, file: str, span: str) -> str:
    outcome = listing.outcome
    relative = ", relative to the other targets," * bool(outcome.word)
    among = f" Only those with “{outcome.word}” are listed." * listing.only_mentions
    return (
        f"The {plural(outcome.examples, 'training example')} in {file} were ranked by their "
        f"influence (Koh and Liang 2017) on {subject_of(outcome.word)}{relative} over {span}. The "
        "influence was found at the later checkpoint, in those matrices of the blocks that had "
        "changed, by central differences of each example's loss. The Fisher matrix was a damped "
        "K-FAC estimate (Martens and Grosse 2015) with isotropic output factors. The direction was "
        "the mean of that for the log-odds, and that with each completion weighted by its share of "
        f"the two.{among}"
    )
