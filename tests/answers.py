"""Answers drawn from known items, for tests that need the truth."""

import numpy as np
import pandas as pd

from itemsense.data.responses import Responses
from itemsense.irt.curves import probabilities
from itemsense.irt.items import INTERCEPT, SLOPE, Items


def two_pl(n_items):
    slopes = 0.9 + 0.8 * (np.arange(n_items) * 0.618 % 1)
    return Items.logistic(slopes, np.linspace(-1.2, 1.2, n_items))


def every_kind():
    return Items.concatenate(
        [
            Items.logistic(
                [1.0, 1.7, 1.2, 0.8], [0.3, -1.0, 0.5, 0.0], [0, 0, 0.2, 0.1], [1, 1, 1, 0.9]
            ),
            Items.graded([1.4], [[-1.0, 0.2, 1.1]]),
            Items.partial_credit([0.9], [[0.3, -0.4]]),
            Items.nominal([[0.7, 1.6]], [[0.4, -0.2]]),
        ]
    )


def changed(items, which, harder=0.0, slope_factor=1.0):
    """The items, with some made harder on the ability scale or turned about their difficulty."""
    parameters, own = items.parameters.copy(), items.slopes_and_intercepts()
    for item in np.atleast_1d(which):
        parameters[item, INTERCEPT:] -= harder * parameters[item, SLOPE] * own[item, INTERCEPT:]
        parameters[item, own[item]] *= slope_factor
    return items._replace(parameters=parameters)


def draw(items, theta, rng):
    """A people-by-items matrix of scores."""
    below = probabilities(items, theta).cumsum(axis=1)
    return (rng.random((items.n_items, 1, len(theta))) > below).sum(axis=1).T.astype(float)


def draw_groups(pools, theta, group, rng):
    return np.choose(np.asarray(group, int)[:, None], [draw(pool, theta, rng) for pool in pools])


def routed(matrix, cut=4):
    """Two stages: the score on the middle third of the items leads to the first or last third."""
    third, matrix = matrix.shape[1] // 3, matrix.copy()
    able = matrix[:, third:-third].sum(axis=1) >= cut
    matrix[able, :third] = matrix[~able, -third:] = np.nan
    return matrix


def sparse(matrix):
    return Responses.from_matrix(np.ascontiguousarray(matrix))


def frame(matrix, **columns):
    return pd.DataFrame(matrix).add_prefix("q").assign(**columns)
