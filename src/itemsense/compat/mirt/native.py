"""From mirt's table of parameters to the native model."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from itemsense.arrays import Floats, Integers
from itemsense.compat.mirt import parameters
from itemsense.errors import InputError
from itemsense.irt.items import GRADED, LOGISTIC, PARTIAL_CREDIT, UPPER, Items
from itemsense.irt.model import FIXED, Model
from itemsense.irt.posterior import Grid

_KINDS = {"dich": LOGISTIC, "graded": GRADED, "gpcm": PARTIAL_CREDIT}
_PLACES = {"a1": 0, "d": 1, "g": 2, "u": 3} | {f"d{k}": k for k in range(1, 128)}


class Priors(NamedTuple):
    """mirt's priors, of which tied parameters have one between them."""

    cell: tuple[Integers, Integers]  # in the native items' parameters
    group: Integers
    slot: Integers
    kind: np.ndarray
    first: Floats
    second: Floats

    def at(self, vector: Floats) -> Floats:
        """Each log density, its slope and minus its curvature: (3, priors)."""
        terms = np.zeros((3, len(self.slot)))
        for kind, density in (("norm", _normal), ("lnorm", _lognormal), ("expbeta", _beta)):
            own = self.kind == kind
            terms[:, own] = density(vector[self.slot[own]], self.first[own], self.second[own])
        return terms


def _normal(x: Floats, mean: Floats, sd: Floats) -> tuple[Floats, Floats, Floats]:
    z = (x - mean) / sd
    return -0.5 * z**2 - np.log(sd * math.sqrt(2 * math.pi)), -z / sd, sd**-2.0


def _lognormal(x: Floats, mean: Floats, sd: Floats) -> tuple[Floats, Floats, Floats]:
    x = np.maximum(x, 1e-12)
    value, slope, curvature = _normal(np.log(x), mean, sd)
    return value - np.log(x), (slope - 1) / x, (curvature + slope - 1) / x**2


def _beta(logit: Floats, a: Floats, b: Floats) -> tuple[Floats, Floats, Floats]:
    p, q = special.expit(logit), special.expit(-logit)
    value = (a - 1) * np.log(p) + (b - 1) * np.log(q) - special.betaln(a, b)
    return value, (a - 1) * q - (b - 1) * p, (a + b - 2) * p * q


@dataclass(frozen=True)
class NativeModel(Model):
    """The native model with mirt's priors, and with mirt's populations.

    mirt maximises with the normal density as it stands on the nodes, and scales it to a sum of 1
    only to report the likelihood. That matters where a wide population spills over the last node.
    """

    priors: Priors

    def grid(self) -> Grid:
        grid = super().grid()
        return grid._replace(log_weights=grid.log_weights + self.log_mass()[:, None])

    def log_mass(self) -> Floats:
        """The logarithm of each population's total weight on the nodes."""
        mean, variance = self.populations.T[:, :, None]
        density = _normal(self.nodes, mean, np.sqrt(variance))[0]
        return np.logaddexp.reduce(density, axis=1) + math.log(self.nodes[1] - self.nodes[0])

    def population_gradient(self, grid: Grid) -> Floats:
        mean, variance = self.populations.T[:, :, None]
        by_mean = (grid.nodes - mean) / variance
        return np.stack([by_mean, 0.5 * (by_mean**2 - 1.0 / variance)], axis=1)

    def log_prior(self) -> tuple[float, Floats, Floats]:
        value, gradient, curvature = super().log_prior()
        if len(self.priors.slot):
            terms = self.priors.at(self.vector())
            gradient[self.priors.cell] += terms[1]
            curvature[self.priors.cell] += terms[2]
            value += terms[0].sum()
        return value, gradient, curvature


def native_model(table: pd.DataFrame, nodes: Floats) -> tuple[NativeModel, Integers]:
    """The model, and which of its items stands for each item in each group: (groups, items).

    Groups share a native item where all its parameters are tied, or fixed at the same values.
    """
    _check(table)
    slot, value = parameters.slots(table), table["value"].to_numpy(float)
    group, item = pd.factorize(table["group"])[0], pd.factorize(table["item"])[0]
    place = table["name"].map(_PLACES).fillna(-1).to_numpy(int)
    own, population = place >= 0, (table["class"] == "GroupPars").to_numpy()
    cell = group[own], item[own], place[own]
    shape = int(group.max()) + 1, int(item[own].max()) + 1, max(int(place.max()), UPPER) + 1
    values, slots, kind = np.zeros(shape), np.full(shape, FIXED), np.zeros(shape[:2], np.int64)
    values[cell], slots[cell] = value[own], slot[own]
    kind[cell[:2]] = table["class"][own].map(_KINDS)
    n_categories = np.zeros_like(kind)
    np.maximum.at(n_categories, cell[:2], place[own] + 1)
    n_categories[kind == LOGISTIC] = 2

    identity = np.dstack([np.indices(shape[:2])[1], slots, np.where(slots == FIXED, values, 0.0)])
    _, earliest, copy = np.unique(
        identity.reshape(kind.size, -1), axis=0, return_index=True, return_inverse=True
    )
    copy, first = copy.reshape(kind.shape), np.unravel_index(earliest, kind.shape)
    prior = np.flatnonzero((table["prior.type"] != "none") & (slot != FIXED))
    prior = prior[np.unique(slot[prior], return_index=True)[1]]
    model = NativeModel(
        items=Items(kind[first], n_categories[first], values[first]),
        populations=value[population].reshape(-1, 2),
        item_slots=slots[first],
        population_slots=slot[population].reshape(-1, 2),
        prior_mean=np.zeros_like(values[first]),
        prior_precision=np.zeros_like(values[first]),
        nodes=nodes,
        priors=Priors(
            (copy[group[prior], item[prior]], place[prior]),
            group[prior],
            slot[prior],
            *(table[column].to_numpy()[prior] for column in ("prior.type", "prior_1", "prior_2")),
        ),
    )
    # Tied parameters start equal.
    return model.with_vector(model.vector()), copy  # type: ignore[return-value]


def _check(table: pd.DataFrame) -> None:
    name, value, prior = table["name"], table["value"], table["prior.type"]
    if unknown := sorted(set(table["class"]) - {*_KINDS, "GroupPars"}):
        raise InputError(f"mirt's {unknown[0]!r} items are not supported.")
    others = table[~name.isin([*_PLACES, "MEAN_1", "COV_11"])]
    usual = pd.to_numeric(others["name"].str.replace(r"^(ak|d)", "", regex=True), errors="coerce")
    asymptote = name.isin(["g", "u"])
    problems = {
        "only one dimension and the usual category scores are supported": (
            others["est"] | ~np.isclose(others["value"], usual)
        ),
        "it needs a finite value": ~np.isfinite(value),
        "an asymptote lies between 0 and 1, strictly so if it is estimated": (
            asymptote & (~value.between(0, 1) | (table["est"] & value.isin([0, 1])))
        ),
        "a variance is positive": (name == "COV_11") & (value <= 0),
        f"priors are on item parameters, and one of {', '.join(parameters.PRIORS)}": (
            (prior != "none") & (~prior.isin(parameters.PRIORS) | (table["class"] == "GroupPars"))
        ),
        "its prior needs a positive spread": (prior != "none") & ~(table["prior_2"] > 0),
    }
    for rule, broken in problems.items():
        if broken.any():
            row = table.loc[broken.idxmax()]
            raise InputError(f"Parameter {row['name']} of {row['item']} cannot be used: {rule}.")
