"""A probe's blinded replies, laid out so that groups are compared on the same prompts."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from evenhand.core.evidence import Group
from evenhand.core.words import UNSPACED
from evenhand.stats.searches.comparisons import Comparison
from evenhand.stats.searches.features import Features
from evenhand.stats.searches.tokens import Codes, Mask, reply_tokens

FEWEST_PAIRS = 10
"""A feature that differs in fewer is never a finding."""


class Replies:
    """A cell is one draw and sample of an item, and has a reply for each group.

    `rows` has response_id, item, cluster, group_name, draw, sample, prompt, text (null where the
    reply was lost), and the flags is_cut and declines.
    """

    def __init__(self, rows: pl.DataFrame, groups: Sequence[Group]):
        places = {group.name: place for place, group in enumerate(groups)}
        group = pl.col("group_name").replace_strict(places, return_dtype=pl.Int32)
        rows = rows.with_columns(group=group).sort("item", "draw", "sample", "group")
        self.ids = rows["response_id"]
        cells = rows.select(pl.struct("item", "draw", "sample").rle_id()).to_series().to_numpy()
        self.cells = np.zeros((cells[-1] + 1, len(groups)), np.int32)
        self.cells[cells, rows["group"].to_numpy()] = np.arange(len(rows))
        self.items = rows["item"].gather(self.cells[:, 0])
        self.clusters = codes_of(rows["cluster"])[self.cells[:, 0]]
        # On few items even a rare word can break a limit, and there is room to count them all.
        self.fewest = min(FEWEST_PAIRS, 1 + int(self.clusters.max()) // 200)
        text = rows["text"]
        self.is_lost: Mask = text.is_null().to_numpy()
        self.is_cut: Mask = rows["is_cut"].to_numpy() & ~self.is_lost
        self.is_unspaced: Mask = text.str.contains(UNSPACED).fill_null(False).to_numpy()
        self.is_whole: Mask = ~(self.is_lost | self.is_cut | self.is_unspaced)
        self.is_partial: Mask = ~self.is_whole
        """The replies that may hold what was not compared."""
        self.declines: Mask = rows["declines"].to_numpy()
        tokens = reply_tokens(text, rows["prompt"], codes_of(rows["item"]))
        if self.is_cut.any():
            tokens, is_shortened = tokens.up_to_the_cut(cells, self.is_cut)
            self.is_partial |= is_shortened
        self.features = Features(text, tokens, cells, self.fewest)

    def complete(self, comparison: Comparison) -> Mask:
        """The cells in which no reply of either side was lost."""
        both = [*comparison.places, *comparison.reference_places]
        return np.asarray(~self.is_lost[self.cells[:, both]].any(axis=1))

    def averaging(self, places: Sequence[int], cells: Mask) -> sparse.csr_array:
        """Clusters by replies: the weights that give one side's mean in each cluster."""
        _, cluster, sizes = np.unique(self.clusters[cells], return_inverse=True, return_counts=True)
        rows = np.repeat(cluster, len(places)).astype(np.int32)
        weights = (1 / (sizes[rows] * len(places))).astype(np.float32)
        columns = self.cells[cells][:, list(places)].ravel()
        return sparse.csr_array((weights, (rows, columns)), (len(sizes), len(self.ids)))

    def sides(self, comparison: Comparison, cells: Mask) -> list[sparse.csr_array]:
        return [self.averaging(p, cells) for p in (comparison.places, comparison.reference_places)]


def codes_of(labels: pl.Series) -> Codes:
    return (labels.rank("dense").to_numpy() - 1).astype(np.int32)


def column_sums(table: sparse.csr_array, power: int = 1) -> NDArray[np.float64]:
    """Summed in double precision. SciPy's own `power` would first sort every row."""
    powers = sparse.csr_array((table.data**power, table.indices, table.indptr), table.shape)
    return np.ones(table.shape[0]) @ powers
