import numpy as np
import pandas as pd
import pytest

from itemsense import InputError
from itemsense.data.covariates import read_clusters, read_covariate, read_weights
from itemsense.data.dataset import read_dataset


def beside(values):
    return read_dataset(pd.DataFrame({"x": values, "q": 1}), {"items": "q"})


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (["b", "a"], "categorical"),
        ([True, False], "categorical"),
        ([*range(10), np.nan], "categorical"),
        (range(11), "continuous"),
        ([0.5, 1.0], "continuous"),
        (pd.to_datetime(["2020-01-01", "2021-01-01"]), "continuous"),
        (["31.01.2020", None, "01.01.2021"], "continuous"),
        (["grade 7 1", "1.2.3"], "categorical"),
        (pd.Categorical(["hi", "lo"], ["lo", "hi"], ordered=True), "ordinal"),
    ],
)
def test_the_kind_follows_the_values(values, kind):
    assert read_covariate(beside(values), "x").kind == kind


def test_the_reference_comes_first_and_blanks_are_marked():
    covariate = read_covariate(beside([10, 2, None, 1]), "x", reference="2")
    assert covariate.levels == ("2", "1", "10")
    assert covariate.values.tolist() == [2, 0, -1, 1]
    assert covariate.observed.tolist() == [True, True, False, True]


def test_the_kind_can_be_stated():
    assert read_covariate(beside([3, 1, 2]), "x", "ordinal").values.tolist() == [2, 0, 1]
    assert read_covariate(beside([3, 1, 2]), "x", "continuous").values.tolist() == [3, 1, 2]


@pytest.mark.parametrize(
    ("values", "options", "cause"),
    [
        (["f", "f", None], {}, "one group only"),
        (["male", "Male", "female"], {}, "only in case or spaces"),
        (["male", "male ", "female"], {}, "only in case or spaces"),
        (["a", "b"], {"reference": "c"}, "no level of x called 'c'"),
        (["a", "b"], {"kind": "ordinal"}, "no order"),
        (["a", "b"], {"kind": "continuous"}, "finite numbers"),
        ([0.5, np.inf], {}, "finite numbers"),
        ([*map(str, range(30)), "refused"], {}, "also 'refused'"),
        ([f"g{number}" for number in range(201)], {}, "limit of 200"),
    ],
)
def test_unusable_covariates(values, options, cause):
    with pytest.raises(InputError, match=cause):
        read_covariate(beside(values), "x", **options)


@pytest.mark.parametrize("values", [[1, -1], [1, None], [0, 0], ["1", "heavy"]])
def test_unusable_weights(values):
    with pytest.raises(InputError, match="'x'"):
        read_weights(beside(values), "x")


def test_clusters():
    codes, labels = read_clusters(beside(["02", "01", "02"]), "x")
    assert (codes.tolist(), labels) == ([1, 0, 1], ("01", "02"))
    with pytest.raises(InputError, match="blank in 1 rows"):
        read_clusters(beside(["a", "b", None]), "x")
