"""Ability estimates with standard errors: ML, WLE, MAP and EAP."""

import math
from typing import Literal, NamedTuple, get_args

import numpy as np

from itemsense.arrays import Floats
from itemsense.data.responses import Responses
from itemsense.errors import InputError
from itemsense.irt import curves as tables
from itemsense.irt.items import INTERCEPT, SLOPE, Items, is_plain_logistic, sigmoid, write_curves
from itemsense.irt.posterior import PEOPLE_PER_PIECE, Fragments, Grid, Likelihood, posterior_means
from itemsense.kernels import in_threads, inlined, kernel, spans

Estimator = Literal["ml", "wle", "map", "eap"]

# Newton's method squares its error, so the step after one this small is about 1e-9.
_LAST_NEWTON_STEP = 3e-5
_LAST_BISECTION = 1e-9
_MOST_STEPS = 100


class Abilities(NamedTuple):
    """Estimates and standard errors, NaN for a person with no answers."""

    theta: Floats
    se: Floats


class _Equation(NamedTuple):
    """0 = score + warm · J / 2I − precision · (θ − mean), to be solved within bounds."""

    warm: bool
    mean: float
    precision: float
    lowest: float
    highest: float
    observed: bool


def estimate_abilities(
    responses: Responses,
    items: Items,
    *,
    method: Estimator = "wle",
    prior: tuple[float, float] = (0.0, 1.0),
    bounds: tuple[float, float] = (-math.inf, math.inf),
    observed_information: bool = False,
    grid: Grid | None = None,
) -> Abilities:
    """Estimate everyone's ability from known item parameters.

    ``prior`` is the mean and SD of the normal prior of MAP and EAP, and ``grid`` replaces EAP's
    nodes and prior. The other estimators stop at ``bounds``; without them, ML is infinite for a
    perfect pattern. Their standard errors use the expected information unless told otherwise.
    """
    if method not in get_args(Estimator):
        raise InputError(f"Unknown estimator {method!r}. Choose ml, wle, map or eap.")
    if method == "eap":
        estimates = _posterior_moments(
            responses, items, grid or _fine_grid(responses, items, prior)
        )
    else:
        precision = prior[1] ** -2.0 if method == "map" else 0.0
        lowest, highest = map(float, bounds)
        equation = _Equation(
            method == "wle", float(prior[0]), precision, lowest, highest, observed_information
        )
        estimates = _roots(responses, items, equation)
    silent = responses.lengths() == 0
    estimates.theta[silent] = estimates.se[silent] = np.nan
    return estimates


def _fine_grid(responses: Responses, items: Items, prior: tuple[float, float]) -> Grid:
    """Nodes no further apart than the narrowest posterior's SD, which makes the sum exact."""
    mean, sd = prior
    coarse = mean + sd * np.linspace(-8.0, 8.0, 65)
    longest = int(responses.lengths().max(initial=1))
    best = np.sort(tables.information(items, coarse), axis=0)[-longest:].sum(axis=0).max()
    n_nodes = int(np.clip(16.0 * math.sqrt(1.0 + best * sd**2), 64, 2048))
    nodes = np.linspace(coarse[0], coarse[-1], n_nodes)
    return Grid.normal(nodes, np.array([mean], np.float64), np.array([sd**2], np.float64))


def _posterior_moments(responses: Responses, items: Items, grid: Grid) -> Abilities:
    log_probabilities = tables.log_probabilities(tables.probabilities(items, grid.nodes))
    one_group = np.zeros(responses.n_people, np.int64)
    likelihood = Likelihood.of(Fragments.of(responses), log_probabilities, grid, one_group)
    mean, square = posterior_means(likelihood, np.stack([grid.nodes, grid.nodes**2])).T
    return Abilities(mean.copy(), np.sqrt(np.maximum(square - mean**2, 0.0)))


def _roots(responses: Responses, items: Items, equation: _Equation) -> Abilities:
    estimates = Abilities(np.empty(responses.n_people), np.empty(responses.n_people))
    steps = items.thresholds()
    location = np.nansum(steps, axis=1) / (items.n_categories - 1)

    def solve(span: tuple[int, int]) -> None:
        scratch = np.zeros((4, items.most_categories))
        _solve_all(responses, items, location, equation, *span, scratch, estimates)

    list(in_threads(solve, spans(responses.n_people, PEOPLE_PER_PIECE // 2)))
    return estimates


@kernel
def _solve_all(
    responses: Responses,
    items: Items,
    location: Floats,
    equation: _Equation,
    first: int,
    stop: int,
    curves: Floats,
    estimates: Abilities,
) -> None:
    """Newton's method, kept inside a bracket on the root and to steps that may double."""
    for person in range(first, stop):
        theta = _first_guess(responses, items, location, person)
        theta = min(max(theta, equation.lowest), equation.highest)
        below, above, reach, precision = -math.inf, math.inf, 1.0, 0.0
        for _ in range(_MOST_STEPS):
            value, descent, precision, precision_slope = _evaluate(
                responses, items, person, theta, equation, curves
            )
            below, above = (theta, above) if value > 0.0 else (below, theta)
            step = value / descent
            newton = descent > 0.0 and abs(step) <= reach and below <= theta + step <= above
            if not newton:
                step = math.copysign(min(reach, 0.5 * (above - below)), value)
                reach *= 2.0
            step = min(max(step, equation.lowest - theta), equation.highest - theta)
            theta += step
            precision += precision_slope * step
            quadratic = newton and not equation.observed
            if abs(step) < (_LAST_NEWTON_STEP if quadratic else _LAST_BISECTION):
                break
        else:
            theta, precision = math.copysign(math.inf, step), 0.0
        estimates.theta[person], estimates.se[person] = theta, 1.0 / math.sqrt(precision)


@inlined
def _first_guess(responses: Responses, items: Items, location: Floats, person: int) -> float:
    """Where equal items of the mean slope and location would give the person's share of points."""
    earned, possible, total_slope, total_location = 0.0, 0.0, 0.0, 0.0
    for answer in range(responses.start[person], responses.start[person + 1]):
        item = responses.item[answer]
        slope = abs(items.parameters[item, SLOPE])
        earned += slope * responses.score[answer]
        possible += slope * (items.n_categories[item] - 1)
        total_slope += slope
        total_location += slope * location[item]
    if total_slope == 0.0:
        return 0.0
    mean_slope = total_slope / (responses.start[person + 1] - responses.start[person])
    odds = (earned + 0.5 * mean_slope) / (possible - earned + 0.5 * mean_slope)
    return total_location / total_slope + math.log(odds) / mean_slope


@inlined
def _evaluate(
    responses: Responses,
    items: Items,
    person: int,
    theta: float,
    equation: _Equation,
    curves: Floats,
) -> tuple[float, float, float, float]:
    """The equation's value and minus its slope; the estimate's precision and its slope.

    I = Σ P′² / P is the information and J = Σ P′P″ / P the term of Warm's (1989) correction.
    """
    score = curvature = info = info_slope = warm = warm_slope = 0.0
    for answer in range(responses.start[person], responses.start[person + 1]):
        item, earned = responses.item[answer], responses.score[answer]
        if is_plain_logistic(items, item):
            a = items.parameters[item, SLOPE]
            p, q = sigmoid(a * theta + items.parameters[item, INTERCEPT])
            item_info = a * a * p * q
            score += a * (earned * q - (1 - earned) * p)
            curvature += item_info
            info += item_info
            info_slope += item_info * a * (q - p)
            warm += item_info * a * (q - p)
            warm_slope += item_info * a * a * (1.0 - 6.0 * p * q)
            continue
        write_curves(items, item, theta, curves)
        for k in range(items.n_categories[item]):
            p, first, second, third = curves[0, k], curves[1, k], curves[2, k], curves[3, k]
            relative = first / p
            info += relative * first
            info_slope += relative * (2.0 * second - relative * first)
            warm += relative * second
            warm_slope += second * (second / p) + relative * (third - relative * second)
            if k == earned:
                score += relative
                curvature += relative * relative - second / p
    value = score - equation.precision * (theta - equation.mean)
    descent = curvature + equation.precision
    if equation.warm:
        value += 0.5 * warm / info
        descent -= 0.5 * (warm_slope - warm / info * info_slope) / info
    if equation.observed:
        return value, descent, curvature + equation.precision, 0.0
    return value, descent, info + equation.precision, info_slope
