"""The efficient score for DIF: what a level's scores say once the estimates have had their share.

For a set of levels F, u is the sum of an item's scores over F, and V = I_F − I_F I⁻¹ I_F its
variance, where I is the information on all parameters and I_F the part that F contributes.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from itemsense.arrays import Flags, Floats, Integers
from itemsense.data.limits import check_memory
from itemsense.dif.comparison import Comparison
from itemsense.dif.limit_theory import matrix_power
from itemsense.dif.versions import Versions
from itemsense.irt.calibration import Fit, Sample
from itemsense.irt.contributions import (
    Information,
    information_of,
    invert,
    prior_information,
    score_contributions,
)
from itemsense.irt.model import FIXED, Model, scale_set_by_items

# A prior precision that holds a parameter in place.
PINNED = 1e8
_FLOOR = 0.5


class Projection(NamedTuple):
    """Efficient scores for shifts of some parameters: by item, then contrast, then parameter."""

    score: Floats
    variance: Floats  # under the sampling design
    information: Floats  # the slope of the score in the shifts
    common: Floats  # all free parameters, were the items the same for everyone
    drag: Floats  # how far those move back for each unit of shift: (shift, free parameter)


class _Directions(NamedTuple):
    """Shift ``i`` moves the parameter in ``slot[i, level]`` by ``loading[i, level]``."""

    loading: Floats
    slot: Integers

    def rows(self, by_level: Floats) -> Floats:
        """Combine rows of (level, parameter, ...) arrays."""
        picked = by_level[np.arange(self.slot.shape[1]), self.slot]
        return np.einsum("il,il...->i...", self.loading, picked)

    def block(self, by_level: Floats) -> Floats:
        """The shifts' own square of (level, parameter, parameter) arrays."""
        total = np.zeros((len(self.slot), len(self.slot)))
        for matrix, loading, slot in zip(by_level, self.loading.T, self.slot.T, strict=True):
            total += loading[:, None] * matrix[slot[:, None], slot] * loading
        return total


class _Metric(NamedTuple):
    """One estimate of the information, by level, and what a projection needs of it."""

    by_level: Floats
    inverse: Floats
    regression: Floats  # by_level @ inverse
    maximum: Floats  # one Newton step from the fit


@dataclass(frozen=True)
class EfficientScores:
    """A fit whose groups are the comparison's levels, with some items freed."""

    fit: Fit
    versions: Versions
    comparison: Comparison

    @cached_property
    def tested(self) -> Flags:
        """Each item's parameters that may differ: its free slope and intercepts."""
        model = self.fit.model
        free = model.items.slopes_and_intercepts() & (model.item_slots != FIXED)
        return free[self.versions.first]

    def project(
        self, contrasts: Sequence[tuple[int, Floats | Flags]], *, cross_product: bool = False
    ) -> Projection:
        """The efficient score of (item, contrasts over levels) pairs, with those items common.

        A freed item is tied again by one Newton step, so the item under test never keeps its own
        versions. The information is the observed one; the ``cross_product`` of the scores, which
        is the textbook's, makes the variance too small unless people far outnumber parameters.
        """
        metric = self._cross_product if cross_product else self._observed
        directions = self._directions(contrasts)
        rows, drag = directions.rows(metric.by_level), directions.rows(metric.regression)
        common = metric.maximum
        restriction, target = self._restriction([item for item, _ in contrasts])
        if len(target):
            involved = np.flatnonzero(restriction.any(axis=0))
            restriction = restriction[:, involved]
            spread = restriction @ metric.inverse[involved]
            gain = np.linalg.solve(spread[:, involved] @ restriction.T, spread)
            common = common - (restriction @ common[involved] - target) @ gain
            drag = drag - (drag[:, involved] @ restriction.T) @ gain
        score = directions.rows(self._by_level.gradient) - rows @ (common - self._estimates)
        information = directions.block(metric.by_level) - rows @ drag.T
        variance = information if cross_product else self._variance(directions, drag, information)
        return Projection(score, variance, information, common, drag)

    def of_item(self, item: int, contrasts: Floats | Flags) -> Projection:
        """`project` one item. Its test, its effects and its parameters all ask for the same."""
        key = item, contrasts.tobytes()
        if key not in self._projections:
            self._projections[key] = self.project([(item, contrasts)])
        return self._projections[key]

    @cached_property
    def _projections(self) -> dict[tuple[int, bytes], Projection]:
        return {}

    @cached_property
    def counts(self) -> Floats:
        """The posterior counts of each score along ability: (item, level, score, node)."""
        return np.add.reduceat(self._by_level.counts.swapaxes(0, 1), self.versions.first)

    def information_for(self, model: Model, versions: Versions) -> Floats:
        """The observed information and the prior's, for a ``model`` of other ``versions``."""
        total = np.diag(prior_information(model)[1])
        for level, observed in enumerate(self._by_level.observed):
            old, new = (
                np.append(each.item_slots[split.places[:, level]], each.population_slots[level])
                for each, split in ((self.fit.model, self.versions), (model, versions))
            )
            old, new = old[old != FIXED], new[old != FIXED]
            total[np.ix_(new, new)] += observed[np.ix_(old, old)]
        return total

    def slots(self, item: int) -> Integers:
        """The slots of an item's tested parameters: (level, parameter)."""
        return self.fit.model.item_slots[self.versions.places[item]][:, self.tested[item]]

    def _directions(self, contrasts: Sequence[tuple[int, Floats | Flags]]) -> _Directions:
        loading = [rows.repeat(self.tested[item].sum(), axis=0) for item, rows in contrasts]
        slot = [np.tile(self.slots(item).T, (len(rows), 1)) for item, rows in contrasts]
        return _Directions(np.concatenate(loading).astype(np.float64), np.concatenate(slot))

    def _restriction(self, items: Sequence[int]) -> tuple[Floats, Floats]:
        """The null hypothesis as (A, b) in A · parameters = b: an item's versions are equal."""
        own, first = [], []
        for item in items:
            place, count = self.versions.first[item], self.versions.counts[item]
            for version in range(1, count):
                own += self.fit.model.item_slots[place + version, self.tested[item]].tolist()
                first += self.fit.model.item_slots[place, self.tested[item]].tolist()
        return self._picking(own) - self._picking(first), np.zeros(len(own))

    def _picking(self, slots: list[int]) -> Floats:
        rows = np.zeros((len(slots), len(self._estimates)))
        rows[np.arange(len(slots)), slots] = 1.0
        return rows

    def _variance(self, directions: _Directions, drag: Floats, information: Floats) -> Floats:
        """The model's variance of the weighted score, stretched by the clusters' design effect.

        The scores' own spread would fail where a few people all give the same answer. It still
        sets a floor, because the observed information of a few people can be all but singular.
        """

        def sandwich(by_level: Floats, total: Floats) -> Floats:
            cross = directions.rows(by_level) @ drag.T
            return directions.block(by_level) - cross - cross.T + drag @ total @ drag.T

        spread = sandwich(self._by_level.cross_product, self._total_cross_product)
        unweighted = self.comparison.weights is None
        variance = information if unweighted else sandwich(*self._weighted_twice)
        variance = _at_least(variance, _FLOOR * spread)
        if self.comparison.cluster is None:
            return variance
        by_level, total = self._cluster_sums
        sums = directions.rows(by_level) - drag @ total
        stretched = matrix_power(variance, 0.5) @ matrix_power(spread, -0.5) @ sums
        return stretched @ stretched.T

    @cached_property
    def _estimates(self) -> Floats:
        return self.fit.model.vector()

    @cached_property
    def _by_level(self) -> Information:
        return self._information(self.fit)

    def _information(self, fit: Fit) -> Information:
        n_levels, n_free = self.comparison.n_levels, fit.model.n_free
        check_memory(48.0 * n_levels * n_free**2, "The score test of so many items and groups")
        stacked = Information(
            np.empty((n_levels, n_free)),
            np.empty((n_levels, n_free, n_free)),
            np.empty((n_levels, n_free, n_free)),
            np.empty((n_levels, *fit.tables.probability.shape)),
        )
        for level in range(n_levels):
            parts = information_of(fit, np.flatnonzero(self.comparison.level == level))
            for whole, part in zip(stacked, parts, strict=True):
                whole[level] = part
        return stacked

    @cached_property
    def _observed(self) -> _Metric:
        return self._metric(self._by_level.observed)

    @cached_property
    def _cross_product(self) -> _Metric:
        return self._metric(self._by_level.cross_product)

    def _metric(self, by_level: Floats) -> _Metric:
        model = self.fit.model
        pull, curvature = prior_information(model)
        curvature[self._scale_slots()] = PINNED
        inverse = invert(by_level.sum(axis=0) + np.diag(curvature))
        gradient = self._by_level.gradient.sum(axis=0) + pull
        regression = np.zeros_like(by_level)
        for level, matrix in enumerate(by_level):
            own = np.flatnonzero(matrix.diagonal())  # a level knows nothing of others' versions
            regression[level, own] = matrix[np.ix_(own, own)] @ inverse[own]
        return _Metric(by_level, inverse, regression, self._estimates + inverse @ gradient)

    def _scale_slots(self) -> Integers:
        """The reference's mean and variance, where only a bank's weak prior sets the scale.

        Left free, they would make the observed V smaller where the score is larger.
        """
        model = self.fit.model
        unset = ~scale_set_by_items(model.item_slots != FIXED)
        return model.population_slots[0, unset & (model.population_slots[0] != FIXED)]

    @cached_property
    def _total_cross_product(self) -> Floats:
        return self._by_level.cross_product.sum(axis=0)

    @cached_property
    def _weighted_twice(self) -> tuple[Floats, Floats]:
        sample = self.fit.sample
        squared = Sample(sample.responses, sample.group, sample.weights**2)
        by_level = self._information(replace(self.fit, sample=squared)).observed
        return by_level, by_level.sum(axis=0)

    @cached_property
    def _cluster_sums(self) -> tuple[Floats, Floats]:
        """The scores' sums as (level, parameter, cluster), and as (parameter, cluster)."""
        cluster, n_levels = self.comparison.cluster, self.comparison.n_levels
        assert cluster is not None
        n_clusters, n_free = int(cluster.max()) + 1, self.fit.model.n_free
        check_memory(16.0 * n_levels * n_clusters * n_free, "The score test with so many clusters")
        by_cell = np.zeros((n_levels * n_clusters, n_free))
        sums = score_contributions(self.fit, self.comparison.level * n_clusters + cluster)
        by_cell[: len(sums)] = sums
        by_level = by_cell.reshape(n_levels, n_clusters, n_free).swapaxes(1, 2).copy()
        return by_level, by_level.sum(axis=0)


def _at_least(variance: Floats, floor: Floats) -> Floats:
    """Raise ``variance`` to ``floor`` in the directions in which it falls short."""
    if np.linalg.eigvalsh(variance - floor)[0] >= 0.0:
        return variance
    whitening, root = matrix_power(floor, -0.5), matrix_power(floor, 0.5)
    shortfall, axes = np.linalg.eigh(whitening @ (floor - variance) @ whitening)
    lift = root @ axes * np.sqrt(np.maximum(shortfall, 0.0))
    return variance + lift @ lift.T
