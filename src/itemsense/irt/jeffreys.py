"""The posterior mode of ability under Jeffreys' prior, which mirt takes for the WLE."""

import numpy as np

from itemsense.arrays import Floats
from itemsense.data.responses import Responses
from itemsense.irt.ability import Abilities, estimate_abilities
from itemsense.irt.items import Items, write_curves
from itemsense.kernels import kernel


def jeffreys_modes(
    responses: Responses, items: Items, informing: Responses | None = None
) -> Abilities:
    """Maximise log L + ½ log I, and take the error from that sum's curvature.

    I is the information of each person's items, or of their items in ``informing``. Warm's
    estimate, the start, is that maximum already except for graded items and asymptotes.
    """
    estimates, curves = estimate_abilities(responses, items), np.zeros((4, items.most_categories))
    _climb(responses, informing or responses, items, curves, estimates)
    return estimates


@kernel
def _climb(
    responses: Responses, informing: Responses, items: Items, curves: Floats, estimates: Abilities
) -> None:
    """Newton's method, with steps of at most ½."""
    for person in range(len(estimates.theta)):
        for _ in range(100):
            score = curvature = info = info_slope = info_bend = 0.0
            for answer in range(responses.start[person], responses.start[person + 1]):
                write_curves(items, responses.item[answer], estimates.theta[person], curves)
                k = responses.score[answer]
                score += curves[1, k] / curves[0, k]
                curvature += (curves[1, k] / curves[0, k]) ** 2 - curves[2, k] / curves[0, k]
            for answer in range(informing.start[person], informing.start[person + 1]):
                write_curves(items, informing.item[answer], estimates.theta[person], curves)
                for k in range(items.n_categories[informing.item[answer]]):
                    p = curves[0, k]
                    one, two, three = curves[1, k] / p, curves[2, k] / p, curves[3, k] / p
                    info += p * one**2
                    info_slope += p * one * (2 * two - one**2)
                    info_bend += p * (2 * (two**2 + one * three + one**4) - 5 * one**2 * two)
            score += 0.5 * info_slope / info
            curvature -= 0.5 * (info_bend / info - (info_slope / info) ** 2)
            step = score / max(curvature, 2 * abs(score))
            estimates.theta[person] += step
            estimates.se[person] = 1.0 / np.sqrt(curvature)
            if not abs(step) > 1e-6:
                break
