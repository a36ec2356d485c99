"""Pairs of nodes as single integers, which sort, search and compare quickly."""

import numpy as np


def pair_keys(src: np.ndarray, dst: np.ndarray) -> np.ndarray:
    """One integer for each ordered pair, sorting as the pairs do."""
    return (src.astype(np.int64) << 32) | dst


def unordered_keys(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return pair_keys(np.minimum(a, b), np.maximum(a, b))


def key_pairs(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return (keys >> 32).astype(np.int32), (keys & 0xFFFFFFFF).astype(np.int32)


def key_edges(keys: np.ndarray) -> np.ndarray:
    """Keys as an (m, 2) int64 array."""
    edges = np.empty((len(keys), 2), np.int64)
    np.right_shift(keys, 32, out=edges[:, 0])
    np.bitwise_and(keys, 0xFFFFFFFF, out=edges[:, 1])
    return edges


def sorted_distinct(keys: np.ndarray) -> np.ndarray:
    """`np.unique`, which is several times slower on integers because it hashes them first."""
    ordered = np.sort(keys)
    return ordered[np.append(True, ordered[1:] != ordered[:-1])] if len(keys) else ordered


def contains(sorted_keys: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Which of `keys` are among `sorted_keys`."""
    if not len(sorted_keys):
        return np.zeros(len(keys), bool)
    return sorted_keys[np.searchsorted(sorted_keys, keys).clip(max=len(sorted_keys) - 1)] == keys
