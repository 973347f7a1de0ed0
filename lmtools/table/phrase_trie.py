"""A trie of phrases, which are sequences of ids."""

import numpy as np

from lmtools.runtime.kernels import Ids, Longs, inline, int64
from lmtools.table.trie import last_at_most

NO_ARC = -1


def build_phrase_trie(first: Ids | Longs, labels: Ids, roots: Ids, root_count: int) -> tuple[Longs, Ids]:
    """Phrase `p` is `labels[first[p]:first[p + 1]]`, and it starts at the node `roots[p]`.

    Return the keys of the arcs, and the node that each of `labels` leads to. A key is `node << 32 | label`.
    The keys rise, and arc `k` leads to the node `root_count + k`.
    """
    keys, node_after = [np.empty(0, np.int64)], np.empty(len(labels), np.int32)
    places, ends, nodes = first[:-1], first[1:], roots.astype(np.int64)
    while (unfinished := places < ends).any():
        places, ends = places[unfinished], ends[unfinished]
        new_keys, arcs = np.unique(nodes[unfinished] << 32 | labels[places], return_inverse=True)
        node_after[places] = nodes = root_count + sum(map(len, keys)) + arcs
        keys.append(new_keys)
        places = places + 1
    return np.concatenate(keys), node_after


@inline
def find_arc(keys: Longs, node: int, label: int) -> int:
    """The last arc that leaves a node with this label, or `NO_ARC`. There must be some keys."""
    key = int64(node) << 32 | label
    arc = last_at_most(keys, 0, len(keys), key)  # type: ignore[arg-type]
    return arc if keys[arc] == key else NO_ARC
