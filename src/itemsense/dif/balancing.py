"""The matching variable once some items are freed.

Dropping those items from the ability estimate, or scoring them by group, leaves a bias in a
multistage test: routing used their answers, so the groups reach a module with different evidence.
What the freed answers say about a person's group is their log-likelihood in each group, λ. Given
ability and λ, no answer to an anchor depends on the group, under any routing. Takers are therefore
matched on θ + γλ, where γ is λ's weight beside θ in predicting the answers.
"""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from itemsense.arrays import Floats
from itemsense.dif.linking import Linking
from itemsense.dif.matching import Matching, Takers
from itemsense.irt.curves import curves_at, log_probabilities


@dataclass(frozen=True)
class Balancing:
    """``matching`` has abilities from common parameters."""

    linking: Linking
    matching: Matching

    def balanced(self, item: int, takers: Takers) -> Floats:
        """θ + γλ. The item under test keeps common parameters, so it adds nothing to λ."""
        evidence = self._evidence[takers.person]
        if self.linking.freed[item]:
            evidence = evidence - self._item_evidence(item, takers)
        pooled = self._pooled_weights.get(takers.fingerprint())
        weights = self._weights(takers, takers.score, evidence) if pooled is None else pooled
        return takers.theta + evidence @ weights

    @cached_property
    def _evidence(self) -> Floats:
        """λ of each level against the first: (person, level − 1)."""
        comparison = self.linking.comparison
        evidence = np.zeros((len(comparison.level), comparison.n_levels - 1))
        for item in np.flatnonzero(self.linking.freed).tolist():
            takers = self.matching.takers(item)
            evidence[takers.person] += self._item_evidence(item, takers)
        return evidence

    def _item_evidence(self, item: int, takers: Takers) -> Floats:
        versions, items = self.linking.scores.versions, self.linking.scores.fit.model.items
        answers = np.arange(len(takers.person)), 0, takers.score
        given = [
            curves_at(items, np.full_like(takers.person, place), takers.theta)[answers]
            for place in versions.first[item] + np.arange(versions.counts[item])
        ]
        by_level = log_probabilities(np.array(given))[versions.of_level[item]]
        return (by_level[1:] - by_level[0]).T

    @cached_property
    def _pooled_weights(self) -> dict[bytes, Floats]:
        """Items with the same takers were routed to alike, so their anchors share one γ."""
        anchors = defaultdict(list)
        for item in np.flatnonzero(~self.linking.freed).tolist():
            takers = self.matching.takers(item)
            anchors[takers.fingerprint()].append(item)
        weights = {}
        for fingerprint, items in anchors.items():
            takers = self.matching.takers(items[0])
            total = np.sum([self.matching.takers(item).score for item in items], axis=0)
            weights[fingerprint] = self._weights(takers, total, self._evidence[takers.person])
        return weights

    def _weights(self, takers: Takers, outcome: Floats, evidence: Floats) -> Floats:
        """γ by least squares within levels, so that DIF in the outcome does not enter it."""
        comparison = self.linking.comparison
        level = comparison.level[takers.person]
        predictors = np.column_stack([takers.theta, evidence])
        for members in (level == one for one in np.unique(level)):
            predictors[members] -= predictors[members].mean(axis=0)
        ridge = 1e-6 * np.eye(predictors.shape[1])
        slopes = np.linalg.solve(predictors.T @ predictors + ridge, predictors.T @ outcome)
        return slopes[1:] / slopes[0] if abs(slopes[0]) > 1e-6 else 0.0 * slopes[1:]
