"""Choosing the anchors, so that items with DIF do not make clean items look biased.

An item that is not an anchor stays in the model with parameters of its own in each group. Dropping
it would not do: routing used its answers.
"""

from typing import Literal, NamedTuple

import numpy as np

from itemsense.arrays import Flags
from itemsense.dif.adjustment import adjust
from itemsense.dif.linking import Linking

Strategy = Literal["iterative", "sequential"]

MOST_ROUNDS = 8
CROWDED = "too many items differ"
# Freeing a clean item costs little and anchoring on a biased one much, so the bar is low.
FREEING_P = 0.10
FREEING_SIZE = 0.04


class Purification(NamedTuple):
    """The last linking, the items freed in each round, and why the rounds ended."""

    linking: Linking
    rounds: list[Flags]
    ending: str


def choose_anchors(
    linking: Linking, strategy: Strategy | None, anchors: Flags | None = None, alpha: float = 0.05
) -> Purification:
    """Keep the user's ``anchors`` and free every other testable item, or else purify."""
    if anchors is not None:
        freed = ~anchors & ~np.isnan(linking.tests.p_value)
        return Purification(linking.freeing(freed), [freed], "the anchors were given")
    if strategy is None:
        return Purification(linking, [], "purification was off")
    return _purify(linking, strategy, alpha)


def _purify(linking: Linking, strategy: Strategy, alpha: float) -> Purification:
    """Free suspect items, link again and retest every item, until the anchors stand still.

    It starts only if some item is significant after adjustment and large enough to matter. At
    least half of the testable items stay anchors: those that differ least. The ``sequential``
    strategy frees one item a round, the most significant, and never takes one back.
    """
    if not _significant(linking, alpha).any():
        return Purification(linking, [], "no item needed freeing")
    testable = int((~np.isnan(linking.tests.p_value)).sum())
    most, rounds = testable // 2, list[Flags]()
    while True:
        if strategy == "sequential":
            suspects = _one_more(linking, alpha)
        else:
            suspects = (linking.tests.p_value < FREEING_P) & (linking.sizes >= FREEING_SIZE)
        crowded = suspects.sum() > most
        if crowded and strategy == "sequential":
            suspects = linking.freed
        elif crowded:
            suspects[np.argsort(-linking.sizes * suspects, kind="stable")[most:]] = False

        # In a large pool a few items always hover at the bar, without moving the scale.
        changed = suspects != linking.freed
        hovering = (
            changed.sum() <= testable // 25 and not _significant(linking, alpha)[changed].any()
        )
        settled = not changed.any() or hovering or any((suspects == old).all() for old in rounds)
        if settled or (strategy == "iterative" and len(rounds) == MOST_ROUNDS):
            ending = "the anchors settled" if settled else "the rounds ran out"
            return Purification(linking, rounds, CROWDED if crowded else ending)
        rounds.append(suspects)
        linking = linking.freeing(suspects)


def _significant(linking: Linking, alpha: float) -> Flags:
    significant = adjust(linking.tests.p_value) < alpha
    return significant & (linking.sizes >= FREEING_SIZE) if significant.any() else significant


def _one_more(linking: Linking, alpha: float) -> Flags:
    candidates = np.flatnonzero(_significant(linking, alpha) & ~linking.freed)
    freed = linking.freed
    if len(candidates):
        tests = linking.tests
        order = np.lexsort((-tests.columns["statistic"][candidates], tests.p_value[candidates]))
        freed[candidates[order[0]]] = True
    return freed
