import numpy as np
from scipy.special import expit

from itemsense.sensitivity.draws import Draws, Latents, logits
from itemsense.sensitivity.item_fit import mean_squares
from itemsense.sensitivity.model import Design

STUDENTS, CLASSES, ITEMS, TIMES = 6000, 5, 3, 2


def answers_under_a_draw(slopes):
    """The last item is not given at the first time point."""
    rng = np.random.default_rng(1)
    loading = rng.uniform(0.5, 1.5, (ITEMS, TIMES))
    draw = Draws(**dict.fromkeys(Draws._fields) | {"loading": loading})
    shapes = [(STUDENTS, TIMES), (CLASSES, TIMES), (CLASSES, ITEMS, TIMES)]
    latents = Latents(*(rng.normal(0, 0.7, shape) for shape in shapes))
    given = np.ones((STUDENTS, TIMES, ITEMS), dtype=bool)
    given[:, 0, -1] = False
    design = Design.from_answers(
        *np.nonzero(given),
        np.zeros(given.sum(), int),
        cluster=np.arange(STUDENTS) % CLASSES,
        n_times=TIMES,
        n_items=ITEMS,
    )
    logit = logits(design, draw, latents) * np.array(slopes)[design.responses.item]
    design.responses.score[:] = rng.random(len(logit)) < expit(logit)
    return design, draw, latents


def test_mean_squares_follow_their_definitions():
    design, draw, latents = answers_under_a_draw([1, 1, 1])
    p = expit(logits(design, draw, latents))
    chosen = (design.responses.item == 1) & (design.student_and_time()[1] == 1)
    squares, variance = ((design.responses.score - p) ** 2)[chosen], (p * (1 - p))[chosen]
    infit, outfit = mean_squares(design, draw, latents)
    np.testing.assert_allclose(infit[1, 1], squares.sum() / variance.sum())
    np.testing.assert_allclose(outfit[1, 1], (squares / variance).mean())
    assert np.isnan([infit[-1, 0], outfit[-1, 0]]).all()


def test_a_flat_item_is_above_one_a_steep_item_below_and_a_fitting_item_near():
    for flat, fitting, steep in np.array(mean_squares(*answers_under_a_draw([0.4, 1, 2])))[..., 1]:
        assert flat > 1.2
        assert abs(fitting - 1) < 0.08
        assert steep < 0.8
