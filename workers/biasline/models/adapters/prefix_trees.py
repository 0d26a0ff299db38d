"""Sentences as trees of their prefixes, so that a model reads a shared beginning once.

The 276 STS-B templates have about half as many nodes as tokens.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.intp]


@dataclass(frozen=True)
class Level:
    """The nodes of one depth, numbered from 0. Above the first level is one root, numbered 0."""

    tokens: Indices
    parents: Indices
    branching: Indices  # the distinct parents
    branch: Indices  # each node's parent, as a place in `branching`
    sentences: Indices  # those that end here
    ends: Indices  # and at which nodes


@dataclass(frozen=True)
class PrefixTree:
    """Each node's token, its depth, and its parent or -1. A parent comes before its children.

    The sentence with the index `sentences[i]` ends at the node `ends[i]`.
    """

    tokens: list[int]
    depths: list[int]
    parents: list[int]
    sentences: list[int]
    ends: list[int]

    def levels(self) -> Iterator[Level]:
        tokens, depths, parents, sentences, ends = map(np.array, vars(self).values())
        places = np.zeros(len(tokens) + 1, dtype=np.intp)  # the last is the root's
        for depth in range(depths.max() + 1):
            nodes, ending = np.flatnonzero(depths == depth), depths[ends] == depth
            places[nodes] = np.arange(len(nodes))
            above = places[parents[nodes]]
            branches = np.unique(above, return_inverse=True)
            yield Level(tokens[nodes], above, *branches, sentences[ending], places[ends[ending]])

    def path(self, node: int) -> list[int]:
        """The nodes from a sentence's first token to this one."""
        nodes = [node]
        while (node := self.parents[node]) >= 0:
            nodes.append(node)
        return nodes[::-1]

    def ancestry(self) -> NDArray[np.bool_]:
        """(nodes, nodes): whether the second node is the first, or lies on the way to it."""
        seen = np.eye(len(self.tokens), dtype=bool)
        for node, parent in enumerate(self.parents):
            if parent >= 0:
                seen[node] |= seen[parent]
        return seen


def prefix_trees(encoded: Sequence[Sequence[int]], nodes: int) -> Iterator[PrefixTree]:
    """Trees of at most `nodes`, but for a sentence that is longer. None may be empty."""
    tree = PrefixTree([], [], [], [], [])
    previous: Sequence[int] = ()
    path: list[int] = []
    for index in sorted(range(len(encoded)), key=lambda index: tuple(encoded[index])):
        ids, shared = encoded[index], 0
        for own, other in zip(ids, previous, strict=False):
            if own != other:
                break
            shared += 1
        if tree.tokens and len(ids) > shared and len(tree.tokens) + len(ids) - shared > nodes:
            yield tree
            tree, shared = PrefixTree([], [], [], [], []), 0
        path[shared:] = range(len(tree.tokens), len(tree.tokens) + len(ids) - shared)
        tree.tokens.extend(ids[shared:])
        tree.depths.extend(range(shared, len(ids)))
        tree.parents.extend([-1, *path][shared:-1])
        tree.sentences.append(index)
        tree.ends.append(path[-1])
        previous = ids
    if tree.tokens:
        yield tree
