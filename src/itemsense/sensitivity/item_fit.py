"""Infit and outfit mean squares (Wright and Masters) under one posterior draw."""

import numpy as np

from itemsense.arrays import Floats
from itemsense.data.responses import Responses
from itemsense.kernels import kernel
from itemsense.sensitivity.draws import Draws, Latents, class_difficulties
from itemsense.sensitivity.model import Design


def mean_squares(design: Design, draw: Draws, latents: Latents) -> tuple[Floats, Floats]:
    """Infit and outfit as (item, time), NaN where an item has no answers.

    With p the chance of a correct answer x, infit is Σ (x − p)² / Σ p(1 − p), and outfit the mean
    of (x − p)² / p(1 − p). Both are near 1 for an item that fits, above 1 for one that
    discriminates less than the others, and below 1 for one that discriminates more. Their spread
    over the draws gives their intervals.
    """
    # The odds factor into a student's part and an item's, which spares an exponential an answer.
    strength = np.exp(latents.student.cumsum(axis=-1, dtype=np.float64))
    easiness = np.exp(-class_difficulties(draw, latents).cumsum(axis=-1, dtype=np.float64))
    squares, variance, standardised, count = _residual_sums(
        design.responses, design.cluster, strength, easiness
    )
    with np.errstate(invalid="ignore"):
        return squares / variance, standardised / count


@kernel
def _residual_sums(
    responses: Responses, cluster: np.ndarray, strength: Floats, easiness: Floats
) -> Floats:
    """Σ (x − p)², Σ p(1 − p), Σ (x − p)² / p(1 − p) and the count, each as (item, time)."""
    n_students, n_times = strength.shape
    sums = np.zeros((4, responses.n_items, n_times))
    for student in range(n_students):
        for time in range(n_times):
            row = student * n_times + time
            for answer in range(responses.start[row], responses.start[row + 1]):
                item = responses.item[answer]
                odds = strength[student, time] * easiness[cluster[student], item, time]
                odds_against = 1.0 / odds if responses.score[answer] else odds
                given = 1.0 / (1.0 + odds_against)
                residual = odds_against * given
                sums[0, item, time] += residual * residual
                sums[1, item, time] += residual * given
                sums[2, item, time] += odds_against
                sums[3, item, time] += 1.0
    return sums
