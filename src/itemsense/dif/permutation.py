"""The permutation score-based test: the covariate is shuffled within strata."""

from collections.abc import Sequence

import numpy as np

from itemsense.arrays import Floats, Integers
from itemsense.dif.resampling import ScoreProcess, batches
from itemsense.kernels import kernel

# Steele, Lea and Flood's SplitMix64.
_GOLDEN, _MIX_1, _MIX_2 = np.uint64([0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB])


def permutation_exceedances(
    processes: Sequence[ScoreProcess], resamples: int, rng: np.random.Generator
) -> Integers:
    """How often a permutation reaches the statistic of each of some items with the same takers."""
    scores = np.hstack([process.scores for process in processes])
    stops = np.cumsum([process.scores.shape[1] for process in processes])
    exceedances = np.zeros(len(processes), np.int64)
    for count in batches(resamples, len(processes[0].level_sizes) * scores.shape[1], 1024):
        sums = np.split(permuted_sums(processes[0], scores, count, rng), stops[:-1], axis=2)
        for at, process in enumerate(processes):
            exceedances[at] += process.exceedances(sums[at], process.scatter)
    return exceedances


def permuted_sums(
    layout: ScoreProcess, scores: Floats, resamples: int, rng: np.random.Generator
) -> Floats:
    """The rows of ``scores`` summed by permuted level: (resamples, levels, columns)."""
    n_levels, (n_takers, n_columns) = len(layout.level_sizes), scores.shape
    if layout.level_sizes.sum() > n_takers:
        # Permuting everyone deals the takers a random hand of the levels.
        method = "count" if n_levels > 1000 else "marginals"
        hands = rng.multivariate_hypergeometric(layout.level_sizes, n_takers, resamples, method)
        cells = hands[:, None]
    else:
        size = (layout.stratum[-1] + 1) * n_levels
        cells = np.bincount(layout.stratum * n_levels + layout.level, minlength=size)
        cells = cells.reshape(1, -1, n_levels)
    # Rows of whole vector registers are added fastest.
    padded = np.zeros((n_takers, n_columns + -n_columns % (8 if n_columns > 4 else 1)), np.float32)
    padded[:, :n_columns] = scores
    sums = np.zeros((resamples, n_levels, padded.shape[1]), np.float32)
    largest = int(layout.level_sizes.argmax())
    _deal(padded, layout.stratum_start, cells, largest, rng.integers(2**64, dtype=np.uint64), sums)
    dealt = sums[:, :, :n_columns]
    dealt[:, largest] = scores.sum(axis=0) - dealt.sum(axis=1)
    return dealt


@kernel
def _deal(
    scores: Floats, start: Integers, cells: Integers, skipped: int, state: np.uint64, sums: Floats
) -> None:
    """Deal each stratum's takers to the levels by a Fisher-Yates shuffle that stops early: the
    ``skipped`` level gets whoever is left."""
    deck = np.arange(len(scores)).astype(np.uint32)
    for resample in range(len(sums)):
        hand = cells[resample % len(cells)]
        for stratum in range(len(start) - 1):
            top, stop = np.uint64(start[stratum]), np.uint64(start[stratum + 1])
            for level in range(sums.shape[1]):
                total = sums[resample, level]
                for _ in range(0 if level == skipped else hand[stratum, level]):
                    state += _GOLDEN
                    bits = (state ^ (state >> np.uint64(30))) * _MIX_1
                    bits = ((bits ^ (bits >> np.uint64(27))) * _MIX_2) >> np.uint64(32)
                    drawn = top + ((bits * (stop - top)) >> np.uint64(32))
                    taker = deck[drawn]
                    deck[drawn], deck[top] = deck[top], taker
                    top += np.uint64(1)
                    for column in range(len(total)):
                        total[column] += scores[taker, column]
