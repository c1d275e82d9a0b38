"""The rules that choose a person's first module and each next one."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from itemsense.arrays import Flags, Floats, Integers
from itemsense.data.responses import Responses
from itemsense.errors import InputError
from itemsense.irt.ability import Abilities, Estimator, estimate_abilities
from itemsense.irt.items import Items
from itemsense.irt.posterior import Grid
from itemsense.mst import merits
from itemsense.mst.panel import ENDED, Panel

Rule = Literal[
    "information",
    "likelihood-information",
    "posterior-information",
    "kl",
    "posterior-kl",
    "ability-cutoffs",
    "score-cutoffs",
    "random",
]
CUTOFF_RULES = ("ability-cutoffs", "score-cutoffs")
POSTERIOR_RULES = ("posterior-information", "posterior-kl")

# ML is infinite for a perfect pattern, and no module is informative there.
_ML_BOUNDS = (-4.0, 4.0)


@dataclass(frozen=True)
class Scoring:
    """How ability is estimated. Without ``bounds``, only ML is bounded, to [−4, 4]."""

    method: Estimator = "wle"
    prior: tuple[float, float] = (0.0, 1.0)
    bounds: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        if len(self.prior) != 2 or not (np.isfinite(self.prior).all() and self.prior[1] > 0):
            raise InputError(f"The prior is a mean and a positive SD, not {self.prior}.")
        if self.bounds is not None and not (
            len(self.bounds) == 2 and self.bounds[0] < self.bounds[1]
        ):
            raise InputError(f"The bounds are a lower and a higher ability, not {self.bounds}.")

    def estimate(self, answers: Responses, items: Items) -> Abilities:
        bounds = self.bounds or (_ML_BOUNDS if self.method == "ml" else (-np.inf, np.inf))
        return estimate_abilities(
            answers, items, method=self.method, prior=self.prior, bounds=bounds
        )


@dataclass(frozen=True, eq=False)
class Routing:
    """How people move through a panel. The default is a random start, WLE and most information.

    Attributes
    ----------
    start
        A module's number, ``"random"``, or ``"information"`` for the most informative module at
        ``start_ability``.
    cutoffs
        For the cut-off rules, (modules, modules): the least ability or score with which one goes
        from the row's module to the column's; −inf for the lowest.
    last_module_only
        Whether raw scores count the last module alone.
    randomesque
        The probability of taking the best module; the other open ones share the rest.
    quadrature
        The lowest node, the highest, and their number, for the trapezoid rule of the weighted
        criteria. The posterior ones use the prior of ``scoring``.
    """

    rule: Rule = "information"
    scoring: Scoring = Scoring()
    start: int | Literal["random", "information"] = "random"
    start_ability: float = 0.0
    cutoffs: Floats | None = None
    last_module_only: bool = False
    randomesque: float = 1.0
    quadrature: tuple[float, float, int] = (-4.0, 4.0, 33)

    def __post_init__(self) -> None:
        if self.rule not in get_args(Rule):
            raise InputError(f"Unknown rule {self.rule!r}. Choose {', '.join(get_args(Rule))}.")
        if not 0.0 <= self.randomesque <= 1.0:
            raise InputError(f"randomesque is a probability, not {self.randomesque}.")
        if (self.cutoffs is None) == (self.rule in CUTOFF_RULES):
            raise InputError(
                f"The rules {' and '.join(CUTOFF_RULES)} need cut-offs, and no other takes them. "
                f"The rule given is {self.rule}."
            )
        if self.last_module_only and self.rule != "score-cutoffs":
            raise InputError("Only the rule score-cutoffs can count the last module alone.")

    def check(self, panel: Panel) -> None:
        """Refuse a start or cut-offs that do not fit the panel."""
        if self.start not in ("random", "information", *panel.entries):
            name = dict(enumerate(panel.names)).get(self.start, self.start)  # type: ignore[arg-type]
            entries = ", ".join(panel.names[module] for module in panel.entries)
            raise InputError(f"A test cannot start in module {name}, only in {entries}.")
        if self.cutoffs is not None:
            for module in np.flatnonzero(panel.leads_to.sum(axis=1) > 1):
                cutoffs = np.sort(self.cutoffs[module, panel.leads_to[module]])
                if not (cutoffs[1:] > cutoffs[:-1]).all():
                    raise InputError(
                        f"The modules after module {panel.names[module]} need a different "
                        "cut-off each, except the lowest."
                    )

    @property
    def needs_ability(self) -> bool:
        return self.rule in ("information", "kl", "posterior-kl", "ability-cutoffs")

    def grid(self) -> Grid:
        nodes = np.linspace(*self.quadrature)
        mean, sd = self.scoring.prior
        posterior = self.rule in POSTERIOR_RULES
        return trapezoid_grid(nodes, np.exp(-0.5 * posterior * ((nodes - mean) / sd) ** 2))


def trapezoid_grid(nodes: Floats, density: Floats) -> Grid:
    """The trapezoid rule on equally spaced nodes, weighted by a density."""
    weights = density.copy()
    weights[[0, -1]] /= 2
    with np.errstate(divide="ignore"):
        return Grid.from_log_weights(nodes, np.log(weights))


def first_modules(
    bank: Items, panel: Panel, routing: Routing, is_open: Flags, rng: np.random.Generator
) -> Integers:
    """Each person's first module, among those open to them unless the start is fixed."""
    if routing.start == "random":
        return _any_open(is_open, rng)
    if routing.start == "information":
        at_start = np.array([routing.start_ability])
        return best_open(merits.fisher_information(bank, panel.members, at_start), is_open)
    return np.full(len(is_open), routing.start)


def best_modules(
    bank: Items,
    panel: Panel,
    routing: Routing,
    paths: Integers,
    answers: Responses,
    scored_by: Items,
) -> Integers:
    """The module that the rule prefers after each path, with ``answers`` read by ``scored_by``.

    Under the random rule, which prefers none, it is the first open one.
    """
    is_open = panel.open_after(paths)
    modules = np.flatnonzero(is_open.any(axis=0))
    if not modules.size:
        return np.full(len(paths), ENDED)
    is_open = is_open[:, modules]
    if routing.needs_ability:
        # Someone with no answers so far is taken to be where the test starts.
        value = routing.scoring.estimate(answers, scored_by).theta
        value[np.isnan(value)] = routing.start_ability
    else:
        value = _raw_scores(answers, panel, paths[:, -1] if routing.last_module_only else None)
    if routing.cutoffs is not None:
        merit = cutoff_merits(routing.cutoffs[:, modules].take(paths[:, -1], axis=0), value)
    elif routing.rule == "random":
        merit = np.zeros(is_open.shape)
    elif routing.rule == "information":
        merit = merits.ranked_information(bank, panel.members[modules], value, is_open)
    else:
        grid, members = routing.grid(), panel.members[modules]
        weight = merits.likelihood_on(grid, answers, scored_by)
        if routing.needs_ability:
            merit = merits.kullback_leibler(bank, members, value, weight, grid)
        else:
            merit = merits.weighted_information(bank, members, weight, grid)
    return np.append(modules, ENDED)[best_open(merit, is_open)]


def with_chance(
    best: Integers, panel: Panel, routing: Routing, paths: Integers, rng: np.random.Generator
) -> Integers:
    """The modules taken, once random routing or randomesque has had its say."""
    if routing.rule == "random":
        return _any_open(panel.open_after(paths), rng)
    if routing.randomesque == 1.0:
        return best
    other = _any_open(panel.open_after(paths) & (best[:, None] != np.arange(panel.n_modules)), rng)
    strays = (rng.random(len(best)) >= routing.randomesque) & (other != ENDED)
    return np.where(strays, other, best)


def cutoff_merits(cutoffs: Floats, value: Floats) -> Floats:
    """Rank the highest cut-off that a value reaches first; failing that, the lowest of all."""
    rank = np.argsort(np.argsort(cutoffs, axis=1), axis=1) + 1.0
    return np.where(cutoffs <= value[:, None], rank, -rank)


def best_open(merit: Floats, is_open: Flags) -> Integers:
    """The open column of the highest merit in each row, the first of equals, or `ENDED`."""
    best = np.where(is_open, merit, -np.inf).argmax(axis=1)
    return np.where(is_open[np.arange(len(best)), best], best, ENDED)


def _any_open(is_open: Flags, rng: np.random.Generator) -> Integers:
    return best_open(rng.random(is_open.shape), is_open)


def _raw_scores(answers: Responses, panel: Panel, module: Integers | None) -> Floats:
    points = answers.score
    if module is not None:
        points = points * panel.members[module[answers.person()], answers.item]
    return np.diff(np.concatenate(([0.0], np.cumsum(points)))[answers.start])
