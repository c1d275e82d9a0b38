import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import brentq

from itemsense.irt.ability import estimate_abilities
from itemsense.irt.curves import category_curves, information, probabilities
from tests.answers import draw, every_kind, sparse, two_pl

PRIOR = (0.3, 1.4)


@pytest.fixture(scope="module")
def patterns():
    rng = np.random.default_rng(1)
    matrix = draw(every_kind(), rng.normal(size=12) / 2, rng)
    matrix[:, :2] = 0, 1  # so that no pattern is perfect
    matrix[::3, 4] = np.nan
    return matrix


@pytest.mark.parametrize("method", ["ml", "wle", "map"])
def test_roots_agree_with_a_plain_search(patterns, method):
    found = estimate_abilities(sparse(patterns), every_kind(), method=method, prior=PRIOR)
    precision = (method == "map") / PRIOR[1] ** 2
    for row, theta, se in zip(patterns, *found, strict=True):
        items, answers = every_kind().select(~np.isnan(row)), row[~np.isnan(row)].astype(int)

        def equation(at, items=items, answers=answers):
            p, first, second = category_curves(items, at)[:3, :, :, 0]
            relative = first / np.where(p > 0, p, 1)
            warm = (relative * second).sum() / (2 * (relative * first).sum())
            score = relative[np.arange(len(answers)), answers].sum()
            return score + (method == "wle") * warm - precision * (at - PRIOR[0])

        assert theta == pytest.approx(brentq(equation, -5, 5), abs=1e-7)
        assert se == pytest.approx((information(items, theta).sum() + precision) ** -0.5, rel=1e-6)


def test_eap_agrees_with_a_fine_sum(patterns):
    nodes = np.linspace(-10, 10, 801)
    table = probabilities(every_kind(), nodes)
    found = estimate_abilities(sparse(patterns), every_kind(), method="eap", prior=PRIOR)
    for row, theta, se in zip(patterns, *found, strict=True):
        given = np.flatnonzero(~np.isnan(row))
        density = table[given, row[given].astype(int)].prod(axis=0)
        density *= np.exp(-0.5 * ((nodes - PRIOR[0]) / PRIOR[1]) ** 2)
        mean = np.average(nodes, weights=density)
        assert theta == pytest.approx(mean, abs=1e-7)
        assert se**2 == pytest.approx(np.average((nodes - mean) ** 2, weights=density), abs=1e-7)


@pytest.mark.parametrize("method", ["ml", "wle", "map", "eap"])
def test_perfect_patterns_are_finite_where_the_method_allows(method):
    matrix = np.array([[0.0] * 6, [1.0] * 6, [np.nan] * 6])
    theta = estimate_abilities(sparse(matrix), two_pl(6), method=method).theta
    assert theta[0] < -1 < 1 < theta[1]
    assert np.isfinite(theta).tolist() == [method != "ml", method != "ml", False]


def test_bounds_hold_a_perfect_pattern():
    answers = sparse(np.array([[0.0] * 6, [1.0] * 6]))
    assert_allclose(estimate_abilities(answers, two_pl(6), method="ml", bounds=(-4, 4))[0], [-4, 4])


@pytest.mark.parametrize("method", ["ml", "wle", "map", "eap"])
def test_two_thousand_items_do_not_underflow(method):
    rng, items, truth = np.random.default_rng(2), two_pl(2000), np.linspace(-2, 2, 40)
    theta, se = estimate_abilities(sparse(draw(items, truth, rng)), items, method=method)
    assert se.max() < 0.08
    assert np.std((theta - truth) / se) == pytest.approx(1, abs=0.35)
