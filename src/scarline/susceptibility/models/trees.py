"""Forests and boosted trees as flat arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from scarline.compiling import jit
from scarline.susceptibility.models.vectorised import CHUNK, load, new_chunk, sigmoid

TOP_LEVELS = 5
MAX_DEPTH = 64


class Tree(NamedTuple):
    """In scikit-learn's layout: a leaf has no children, and a row goes left at or below the threshold."""

    left: NDArray
    right: NDArray
    column: NDArray
    threshold: NDArray
    value: NDArray
    depth: int


@dataclass(frozen=True)
class Trees:
    """Nodes lie level by level, siblings together. A leaf leads to itself, so a walk needs no branches."""

    column: NDArray
    threshold: NDArray
    child: NDArray
    value: NDArray
    roots: NDArray
    depths: NDArray
    member: NDArray
    """The output that each tree adds to."""
    is_boosted: NDArray

    @classmethod
    def of(cls, members: Sequence[Sequence[Tree]], boosted: bool = False) -> "Trees":
        nodes, roots, total = [], [], 0
        for trees in members:
            for tree in trees:
                levels = [np.zeros(1, int)]
                while len(forks := levels[-1][tree.left[levels[-1]] >= 0]):
                    levels.append(np.column_stack([tree.left[forks], tree.right[forks]]).ravel())
                order = np.concatenate(levels)
                place = np.argsort(order) + total
                leaf = tree.left[order] < 0
                exact = np.where(leaf, np.inf, tree.threshold[order])
                threshold = exact.astype(np.float32)
                threshold = np.where(
                    threshold > exact, np.nextafter(threshold, np.float32(-np.inf)), threshold
                )
                child = place[np.where(leaf, order, tree.left[order])]
                value = tree.value[order] / (1 if boosted else len(trees))
                nodes.append((np.where(leaf, 0, tree.column[order]), threshold, child, value))
                roots.append(total)
                total += len(order)
        column, threshold, child, value = map(np.concatenate, zip(*nodes, strict=True))
        return cls(
            column.astype(np.uint32),
            threshold,
            child.astype(np.uint32),
            value.astype(np.float32),
            np.array(roots, np.uint32),
            np.array([tree.depth for trees in members for tree in trees], np.uint32),
            np.repeat(np.arange(len(members), dtype=np.uint32), [len(trees) for trees in members]),
            np.array(boosted),
        )

    def predict(self, columns: NDArray) -> NDArray:
        sums = np.zeros((int(self.member.max()) + 1, len(columns)), np.float32)
        _walk(
            columns,
            self.column,
            self.threshold,
            self.child,
            self.value,
            self.roots,
            self.depths,
            self.member,
            sums,
        )
        return sigmoid(sums) if self.is_boosted else sums

    def is_sound(self, width: int) -> bool:
        """The walk checks no bounds, so a stored model must be shown to stay inside its arrays."""
        nodes, trees = (
            (self.column, self.threshold, self.child, self.value),
            (self.roots, self.depths, self.member),
        )
        return bool(
            all(len({part.shape for part in parts}) == 1 and parts[0].ndim == 1 for parts in (nodes, trees))
            and all(part.dtype == np.uint32 for part in (self.column, self.child, *trees))
            and self.threshold.dtype == self.value.dtype == np.float32
            and self.column.max() < width
            and (self.child.astype(int) + (self.threshold != np.inf)).max() < len(self.child)
            and self.roots.max() < len(self.child)
            and self.depths.max() <= MAX_DEPTH
            and self.member.max() < len(self.member)
        )


def forest_trees(forest: Any) -> list[Tree]:
    return [
        Tree(
            tree.children_left,
            tree.children_right,
            tree.feature,
            tree.threshold,
            tree.value[:, 0, 1],
            tree.max_depth,
        )
        for tree in (estimator.tree_ for estimator in forest.estimators_)
    ]


def boosted_trees(booster: Any) -> list[Tree]:
    trees = []
    for about in booster.dump_model()["tree_info"]:
        nodes, rows = [(about["tree_structure"], 0)], []
        for node, depth in nodes:  # grows as it is read
            if "leaf_value" in node:
                rows.append((-1, -1, 0, 0.0, node["leaf_value"]))
            else:
                rows.append((len(nodes), len(nodes) + 1, node["split_feature"], node["threshold"], 0.0))
                nodes += [(node["left_child"], depth + 1), (node["right_child"], depth + 1)]
        left, right, column, threshold, value = map(np.array, zip(*rows, strict=True))
        trees.append(Tree(left, right, column, threshold, value, nodes[-1][1]))
    return trees


@jit()
def _walk(
    columns: NDArray,
    column: NDArray,
    threshold: NDArray,
    child: NDArray,
    value: NDArray,
    roots: NDArray,
    depths: NDArray,
    member: NDArray,
    sums: NDArray,
) -> None:
    """Many rows go down a tree a level at a time, so that the processor need not wait for any one."""
    at, chunk = np.empty(CHUNK, np.uint32), new_chunk(columns.shape[1])
    for start in range(0, len(columns), CHUNK):
        count = load(columns, start, chunk)
        for tree in range(len(roots)):
            at[:] = roots[tree]
            # Near the root it is quicker to show every node to every row, which vectorises.
            for top in range(roots[tree], min(roots[tree] + 2**TOP_LEVELS - 1, len(child))):
                node, left, right = np.uint32(top), child[top], np.uint32(child[top] + 1)
                limit, asked = threshold[top], column[top]
                if limit != np.inf:
                    for row in range(CHUNK):
                        onward = right if chunk[asked, row] > limit else left
                        at[row] = onward if at[row] == node else at[row]
            for _ in range(TOP_LEVELS, depths[tree]):
                for row in range(CHUNK):
                    node = at[row]
                    at[row] = child[node] + np.uint32(chunk[column[node], row] > threshold[node])
            target = sums[member[tree], start : start + count]
            for row in range(count):
                target[row] += value[at[row]]
