"""A folder may hold its weights twice. Unless both sets are the same, its owner has to choose."""

import torch

from biasline.domain.formatting import listing
from biasline.domain.importing.layouts import Candidate
from biasline.domain.importing.options import ReadingOptions
from biasline.models.checkpoints.errors import IncompleteError
from biasline.models.checkpoints.lazy_tensors import Tensors, unwrap


def are_the_same(ours: Tensors, theirs: Tensors) -> bool:
    """To the lower precision of the two. One may repeat a tied matrix, or keep more buffers."""
    sets = [
        {key: tensor for key, tensor in unwrap(tensors).items() if tensor.dtype.is_floating_point}
        for tensors in (ours, theirs)
    ]
    shared = sets[0].keys() & sets[1].keys()
    if 2 * len(shared) <= min(map(len, sets)):
        return False
    for key in shared:
        a, b = (tensors[key].read() for tensors in sets)
        lower = min(a.dtype, b.dtype, key=lambda dtype: dtype.itemsize)
        if not torch.equal(a.to(lower), b.to(lower)):
            return False
    return True


def choice(candidate: Candidate) -> IncompleteError:
    names = [each.main_file for each in (candidate, *candidate.rivals)]
    return IncompleteError(
        f"{candidate.name} holds different sets of weights, in {listing(names)}; remove the one "
        "that is out of date, or name the one to read (--weights FILE).",
        "weights",
        answers={f"Read {name}": ReadingOptions(weights=name) for name in names},
    )
