import pytest

from itemsense.sensitivity.bayes_factor import BayesFactor
from itemsense.sensitivity.convergence import Summary
from itemsense.sensitivity.verdicts import item_type, judge_differential, judge_global


@pytest.mark.parametrize(
    ("lower", "upper", "default", "paper"),
    [
        (0.01, 0.1, "sensitive", "sensitive"),
        (-0.9, -0.2, "sensitive", "sensitive"),
        (-0.14, 0.14, "insensitive", "insensitive"),
        (-0.16, 0.1, "undecided", "insensitive"),
    ],
)
def test_global_verdicts(lower, upper, default, paper):
    change = Summary(0, 0, 0, 0, lower, upper, 1000, 1)
    assert [judge_global(change, 0.0225, way) for way in (False, True)] == [default, paper]


@pytest.mark.parametrize(
    ("least", "most", "probability", "default", "paper"),
    [
        (0.1, 0.3, 0.0, "sensitive", "sensitive"),
        (0.1, 0.4, 0.0, "undecided", "undecided"),
        (2.9, 90, 0.6, "undecided", "undecided"),
        (5, 9, 0.1, "undecided", "insensitive"),
        (60, 90, 0.6, "insensitive", "insensitive"),
    ],
)
def test_differential_verdicts(least, most, probability, default, paper):
    factor = BayesFactor((least + most) / 2, (most - least) / 4, probability, least, most)
    assert [judge_differential(factor, way) for way in (False, True)] == [default, paper]


@pytest.mark.parametrize(
    ("global_", "differential", "expected"),
    [
        ("sensitive", "insensitive", "global only"),
        ("insensitive", "sensitive", "differential only"),
        ("insensitive", "undecided", "not global, differential undecided"),
        ("undecided", "sensitive", "differential, global undecided"),
        ("undecided", "undecided", "undecided"),
    ],
)
def test_the_typology_says_only_what_is_decided(global_, differential, expected):
    assert item_type(global_, differential) == expected
