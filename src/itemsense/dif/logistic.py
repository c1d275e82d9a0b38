"""The logistic regression test (Swaminathan and Rogers, 1990), for any number of groups.

Three nested models give the answer's log odds: ability; ability and the covariate (uniform DIF);
and also their product (non-uniform DIF).
"""

import math
from typing import NamedTuple

import numpy as np

from itemsense.arrays import Floats
from itemsense.dif.comparison import Comparison
from itemsense.dif.limit_theory import matrix_power
from itemsense.dif.matching import Takers
from itemsense.dif.outcome import Figures, Untestable, chi_square_test
from itemsense.kernels import exp_of_negative, inlined, kernel

# Each test's prefix, and the two models that it compares.
_TESTS = (("", 0, 2), ("uniform_", 0, 1), ("nonuniform_", 1, 2))
_MOST_STEPS = 25


class _Regression(NamedTuple):
    coefficients: Floats
    probability: Floats
    deviance: float
    converged: bool


def published_logistic(takers: Takers, comparison: Comparison) -> Figures:
    """Likelihood-ratio tests with a linear term in ability, and changes in Nagelkerke's R²."""
    design, sizes = _design(takers, comparison, flexible=False)
    weights = comparison.weights_of(takers.person)
    fits = _nested_fits(design, sizes, takers, weights)
    if not fits[-1].converged:
        raise Untestable("separation")
    figures = _changes_in_r2(fits, takers, weights)
    for prefix, small, large in _TESTS:
        ratio = fits[small].deviance - fits[large].deviance
        test = chi_square_test(ratio, sizes[large] - sizes[small])
        figures |= {prefix + name: value for name, value in test.items()}
    return figures


def robust_logistic(takers: Takers, comparison: Comparison) -> Figures:
    """Rao's score tests with a spline in ability, under any sampling design.

    The log odds are not linear in an estimated ability, and groups that differ in ability would
    pick up the bend. Score tests hold their level in small groups, where likelihood ratios do not.
    """
    design, sizes = _design(takers, comparison, flexible=True)
    weights = comparison.weights_of(takers.person)
    fits = _nested_fits(design, sizes, takers, weights)
    if fits[0].deviance < 1e-3:
        raise Untestable("separation")
    figures = _changes_in_r2(fits, takers, weights)
    for prefix, small, large in _TESTS:
        kept, added = design[: sizes[small]], design[sizes[small] : sizes[large]]
        probability = fits[small].probability
        variance = weights * probability * (1.0 - probability)
        weighted = kept * variance
        added = added - (added @ weighted.T) @ matrix_power(weighted @ kept.T, -1.0) @ kept
        residual = weights * (takers.score - probability)
        if comparison.cluster is None:
            covariance = (added * (weights * variance)) @ added.T
        else:
            sums = comparison.cluster_sums(takers.person, (added * residual).T)
            covariance = sums.T @ sums
        score = added @ residual
        test = chi_square_test(score @ matrix_power(covariance, -1.0) @ score, len(added))
        figures |= {prefix + name: value for name, value in test.items()}
    return figures


def _design(takers: Takers, comparison: Comparison, flexible: bool) -> tuple[Floats, list[int]]:
    """The predictors as rows, and how many of them each model has."""
    if takers.score.max() > 1:
        raise Untestable("polytomous")
    if takers.theta[0] == takers.theta[-1]:
        raise Untestable("no variance in ability")
    theta = _standardised(takers.theta)
    if comparison.ordered:
        covariate = _standardised(comparison.value[takers.person])[None]
    else:
        level = comparison.level[takers.person]
        covariate = level == np.flatnonzero(np.bincount(level))[1:, None]
    ability = [np.ones(len(theta)), theta, *(_spline(theta) if flexible else ())]
    design = np.vstack([*ability, covariate, covariate * theta])
    return design, [len(ability) + model * len(covariate) for model in range(3)]


def _standardised(values: Floats) -> Floats:
    centred = values - values.mean()
    return centred / math.sqrt(centred @ centred / len(values))


def _spline(theta: Floats) -> list[Floats]:
    """The nonlinear terms of a natural cubic spline, with Harrell's knots in sorted ``theta``."""
    shares = (0.1, 0.5, 0.9) if len(theta) < 1000 else (0.05, 0.275, 0.5, 0.725, 0.95)
    knots = np.unique(theta[(np.array(shares) * len(theta)).astype(np.int64)])
    beyond = np.maximum(theta - knots[:, None], 0.0)
    cubes = beyond * beyond * beyond
    slopes = (cubes[:-1] - cubes[-1]) / (knots[-1] - knots[:-1, None])
    return list(slopes[:-1] - slopes[-1:])


def _nested_fits(
    design: Floats, sizes: list[int], takers: Takers, weights: Floats
) -> list[_Regression]:
    """Fit each model from the last one's coefficients."""
    fits, coefficients = [], np.zeros(len(design))
    answers = takers.score.astype(np.float64)
    for size in sizes:
        probability, own = np.empty(len(answers)), coefficients[:size].copy()
        log_odds, converged = _maximise(design[:size], answers, weights, own, probability)
        likeliest = np.maximum(probability, 1.0 - probability)
        missed = np.maximum((1.0 - 2.0 * answers) * log_odds, 0.0)
        fits.append(
            _Regression(own, probability, 2 * weights @ (missed - np.log(likeliest)), converged)
        )
        if converged:
            coefficients[:size] = own
    return fits


def _changes_in_r2(fits: list[_Regression], takers: Takers, weights: Floats) -> dict[str, float]:
    total = weights.sum()
    share = weights @ takers.score / total
    null = -2.0 * (share * math.log(share) + (1.0 - share) * math.log1p(-share))
    r2 = [math.expm1(fit.deviance / total - null) / math.expm1(-null) for fit in fits]
    return {f"{prefix}r2_change": r2[large] - r2[small] for prefix, small, large in _TESTS}


@kernel
def _maximise(
    design: Floats, answers: Floats, weights: Floats, coefficients: Floats, probability: Floats
) -> tuple[Floats, bool]:
    """Newton's method, in place. Under separation the steps never shrink."""
    size, n_takers = design.shape
    log_odds, residual, variance = np.empty(n_takers), np.empty(n_takers), np.empty(n_takers)
    system = np.empty((size, size + 1))
    converged = False
    for _ in range(_MOST_STEPS):
        for taker in range(n_takers):
            log_odds[taker] = 0.0
        for row in range(size):
            coefficient = coefficients[row]
            for taker in range(n_takers):
                log_odds[taker] += coefficient * design[row, taker]
        for taker in range(n_takers):
            odds = exp_of_negative(-abs(log_odds[taker]))
            likeliest = 1.0 / (1.0 + odds)
            probability[taker] = likeliest if log_odds[taker] > 0.0 else odds * likeliest
            residual[taker] = weights[taker] * (answers[taker] - probability[taker])
            variance[taker] = weights[taker] * odds * likeliest * likeliest
        if converged:
            break
        for row in range(size):
            gradient = 0.0
            for taker in range(n_takers):
                gradient += residual[taker] * design[row, taker]
            system[row, size] = gradient
            for column in range(row + 1):
                information = 0.0
                for taker in range(n_takers):
                    information += variance[taker] * design[row, taker] * design[column, taker]
                system[row, column] = system[column, row] = information
        largest = _solve(system)
        converged = largest < 1e-4
        for row in range(size):
            coefficients[row] += system[row, size] * min(1.0, 3.0 / largest)
    return log_odds, converged


@inlined
def _solve(system: Floats) -> float:
    """Gauss-Jordan elimination into the last column; returns the solution's largest size."""
    size, largest = len(system), 0.0
    for pivot in range(size):
        scale = 1.0 / (system[pivot, pivot] + 1e-13)
        for column in range(pivot, size + 1):
            system[pivot, column] *= scale
        for row in range(size):
            factor = system[row, pivot] if row != pivot else 0.0
            for column in range(pivot, size + 1):
                system[row, column] -= factor * system[pivot, column]
    for row in range(size):
        largest = max(largest, abs(system[row, size]))
    return largest
