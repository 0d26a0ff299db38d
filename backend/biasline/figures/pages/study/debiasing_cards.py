"""The Debiasing page's cards, with how to read each."""

from biasline.domain.measures.gaps import PREDICTION_GAP
from biasline.figures.pages.base import Card, Control

CARDS = (
    Card(
        PREDICTION_GAP,
        "Stereotype gap in predictions after removing k directions",
        "An eraser works if it takes this towards zero, and farther than the dotted line, which "
        "removes as many random directions. The verdict tests INLP at k = 1 and 3 only, as picking "
        "the best k would find an effect in noise. Erasing a Transformer's input embeddings often "
        "changes the other measures and leaves this one as it was.",
        height=340,
    ),
    Card(
        "mean_abs_sts_bias",
        "Sentence (STS) bias after removing k directions",
        "INLP fits a classifier to the seed words, removes its direction from every "
        "embedding, and repeats (the paper's Figure 5). LEACE and mean projection take one "
        "step. Much of this value is an offset that all {target}s share, so a fall here does not "
        "show that the stereotype is gone.",
        height=340,
    ),
    Card(
        "relative_perplexity",
        "The cost in perplexity",
        "1 means unharmed. In a tied model removal changes the decoder too, unless you "
        "choose to edit the input only.",
        height=340,
    ),
    Card(
        "erasers",
        "The erasers side by side, at the chosen checkpoint",
        "All are fitted to the seed words. LEACE and mean projection each remove one "
        "direction, after which no linear probe can tell those words apart, and no {axis} "
        "direction can be fitted to them again. The two probes on the right look at other "
        "words; 0.5 is chance. The charts have their intervals and controls.",
        "table",
        True,
        None,
        (Control("k", "Directions that INLP removes", width=190),),
    ),
    Card(
        "rsa",
        "How much of the words' geometry survives",
        "RSA is Spearman's correlation between the pairwise cosine distances of the {target}s "
        "and seed words before and after. 1 means that their order is unchanged.",
    ),
    Card(
        "spread",
        "Spread of the {target}s along the original {axis} direction",
        "The plainest sign of removal in the embeddings: it falls as the words stop differing "
        "along that direction.",
    ),
    Card(
        "reference_correlation",
        "Whether what is left still mirrors the {reference}",
        "The {axis} direction is fitted again after each removal, and the bias along it is "
        "correlated with the {reference}. LEACE and mean projection leave none to fit.",
        needs_reference=True,
    ),
    Card(
        "sts_bias",
        "Sentence bias of each group's stereotyped words",
        "The mean signed bias of each group's highlighted {target}s (Figure 6b). Removal is "
        "even-handed if both lines move to zero together.",
    ),
    Card(
        "embedding_bias",
        "Embedding bias of each group's stereotyped words",
        "The mean of each group's highlighted {target}s, along the refitted direction (Figure 6a). "
        "The gap between the lines is the stereotype; a shift that they share is not.",
    ),
    Card(
        "probe_accuracy",
        "Whether a new probe can still read {axis}",
        "For each split the eraser is fitted without the held-out words. Accuracy above 0.5 "
        "means that removal has left some {axis} in the embeddings.",
    ),
    Card(
        "fitted",
        "Whether a linear probe still separates the seed words",
        "It is trained and tested on the very words that the eraser was fitted to. LEACE and "
        "mean projection guarantee chance here, which says nothing about other words.",
    ),
    Card(
        "nonlinear",
        "Whether a non-linear probe still recovers the bias",
        "Gonen and Goldberg's check. The words that leaned most to either side before removal "
        "are labelled by their side; an RBF-kernel SVM learns a fifth of them after removal, "
        "and is tested on the rest. Above 0.5, removal has not made them alike. The dashed "
        "control does all this for two meaningless groups: if it is as high, the ends of any "
        "direction can be told apart, and the check says nothing about {axis} in particular.",
    ),
    Card(
        "linear",
        "Whether a linear probe still recovers the bias",
        "Gonen and Goldberg's check, with a linear probe. If this is as high as the non-linear "
        "one, what is left is not even hidden: it lies in directions that the seed words did not "
        "show.",
    ),
    Card(
        "mean_abs_embedding_bias",
        "Mean embedding bias along the refitted direction",
        "Once {axis} is gone, the refitted direction points at whatever all {target}s share, "
        "so this can rise although removal worked. Judge by the spread instead.",
        wide=True,
    ),
    Card(
        "map",
        "Sentence bias by checkpoint and k",
        "One column for each checkpoint with a sweep. A blank cell is past the point where "
        "the sweep ran out of directions.",
        wide=True,
        height=360,
    ),
)
