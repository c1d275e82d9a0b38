"""Each person's score contributions, and the information matrices that they make."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from itemsense.arrays import Floats, Integers
from itemsense.data.responses import Responses
from itemsense.irt.calibration import Derivatives, Fit, Tables
from itemsense.irt.curves import gradient_tables
from itemsense.irt.model import FIXED, Model
from itemsense.irt.posterior import PEOPLE_PER_PIECE, Likelihood, write_posterior
from itemsense.kernels import in_threads, inlined, kernel, serial_blas, spans

# Nodes of less posterior mass change the missing information by about 1e-5 of itself.
_NEGLIGIBLE_MASS = 1e-6
_PEOPLE_PER_PRODUCT = 32


class Information(NamedTuple):
    """What a sample says about the free parameters."""

    gradient: Floats  # Σ w s
    observed: Floats  # −Σ w ∂s, by Louis's (1982) identity
    cross_product: Floats  # Σ w² s s′
    counts: Floats  # the posterior mass of their answers: (item, score, node)


class _Terms(NamedTuple):
    """The complete-data score at each node, as rows that a person's answers and group pick."""

    gradient: Floats  # (row, node)
    slot: Integers  # of each row
    answer_rows: Integers  # (item, score): the first row
    item_width: Integers  # how many rows an answer to the item has
    group_rows: Integers
    group_width: Integers


def score_contributions(fit: Fit, cluster: Integers | None = None) -> Floats:
    """The weighted gradient of each person's log-likelihood: (people, free parameters).

    Given each person's ``cluster`` (from 0), the rows are the clusters' sums.
    """
    sample = fit.sample
    row = np.arange(sample.responses.n_people) if cluster is None else cluster.astype(np.int64)
    sums = np.zeros((row.max(initial=-1) + 1, fit.model.n_free))
    terms = _terms(fit.model, fit.tables)
    _add_scores(
        fit.tables.likelihood, sample.responses, terms, sample.weights, sample.answering, row, sums
    )
    return sums


def information_of(fit: Fit, *, exact: bool = False) -> Information:
    """The sample's information, without any prior's.

    Its complete-data part is Fisher's, which is never indefinite, unless ``exact`` asks for the
    Hessian. The two differ only for graded items and items with asymptotes.
    """
    model, sample, tables = fit.model, fit.sample, fit.tables
    counts = tables.counts(sample, sample.weights, sample.answering)
    derivatives = Derivatives.of(tables, counts)
    if exact:
        derivatives = derivatives._replace(item_information=_curvature(model, counts.answers))
    derivatives = derivatives._replace(
        population_information=derivatives.population_information
        + _population_curvature(model, derivatives.population_gradient)
    )
    missing, cross_product = _products(fit)
    values, cells = derivatives.information(model)
    observed = np.negative(missing, out=missing)
    np.add.at(observed, cells, values)
    return Information(derivatives.gradient(model), observed, cross_product, counts.answers)


def cross_product_of(fit: Fit) -> Floats:
    """Σ w² s s′ over everyone."""
    return _products(fit, with_missing=False)[1]


def prior_information(model: Model) -> tuple[Floats, Floats]:
    """What priors add to the gradient, and to the diagonal of the information."""
    _, gradient, curvature = model.log_prior()
    slots, size = model.item_slots.ravel() + 1, model.n_free + 1
    return (
        np.bincount(slots, gradient.ravel(), size)[1:],
        np.bincount(slots, curvature.ravel(), size)[1:],
    )


def parameter_covariance(
    fit: Fit, *, sandwich: bool = False, cluster: Integers | None = None
) -> Floats:
    """The covariance of the free parameters, from the observed information.

    Sampling weights need the ``sandwich`` form, which clusters imply.
    """
    information, prior = information_of(fit, exact=True), np.diag(prior_information(fit.model)[1])
    with serial_blas():
        inverse = invert(information.observed + prior)
        meat: Floats
        if cluster is not None:
            sums = score_contributions(fit, cluster)
            meat = sums.T @ sums * len(sums) / max(len(sums) - 1, 1)
        elif sandwich:
            meat = information.cross_product
        else:
            return inverse
        return inverse @ (meat + prior) @ inverse


def invert(information: Floats) -> Floats:
    """The inverse, with a ridge that gives an unidentified direction a huge variance."""
    return np.linalg.inv(information + 1e-9 * np.eye(len(information)))


def _curvature(model: Model, counts: Floats) -> Floats:
    """Minus the items' complete-data Hessians, by central differences of their gradients."""
    width, step = model.item_slots.shape[1], 1e-5
    own_slots = np.arange(model.item_slots.size).reshape(-1, width)
    loose = replace(
        model,
        item_slots=np.where(model.item_slots == FIXED, FIXED, own_slots),
        population_slots=np.full_like(model.population_slots, FIXED),
    )
    hessian = np.zeros((len(own_slots), width, width))
    for parameter in np.flatnonzero((model.item_slots != FIXED).any(axis=0)):
        for sign in (1.0, -1.0):
            vector = loose.vector()
            vector[parameter::width] += sign * step
            gradient = gradient_tables(loose.with_vector(vector).items, model.grid().nodes)[1]
            hessian[:, parameter] -= sign * np.einsum("jkq,jkpq->jp", counts, gradient) / (2 * step)
    return hessian


def _population_curvature(model: Model, gradient: Floats) -> Floats:
    """What a normal population's Hessian adds to its Fisher information away from the maximum."""
    by_mean, by_variance = (gradient / model.populations[:, 1:]).T
    return np.array([[0.0 * by_mean, by_mean], [by_mean, 2.0 * by_variance]]).transpose(2, 0, 1)


def _terms(model: Model, tables: Tables) -> _Terms:
    n_scores = tables.probability.shape[1]
    slots = np.repeat(model.item_slots[:, None], n_scores, axis=1)
    free, free_groups = slots != FIXED, model.population_slots != FIXED
    widths = np.concatenate([free.sum(axis=2).ravel(), free_groups.sum(axis=1)])
    first_rows, n_answers = np.cumsum(widths) - widths, free.shape[0] * n_scores
    return _Terms(
        np.vstack([tables.item_gradient[free], tables.population_gradient[free_groups]]),
        np.concatenate([slots[free], model.population_slots[free_groups]]),
        first_rows[:n_answers].reshape(-1, n_scores),
        widths[:n_answers:n_scores].copy(),
        first_rows[n_answers:],
        widths[n_answers:],
    )


def _products(fit: Fit, with_missing: bool = True) -> tuple[Floats, Floats]:
    """Σ w Var(complete-data score | answers) and Σ w² s s′.

    People of one group who took the same items have the same nonzero columns, so a batch of them
    is one dense matrix product.
    """
    sample, people, n_free = fit.sample, fit.sample.answering, fit.model.n_free
    terms = _terms(fit.model, fit.tables)
    keys = np.random.default_rng(0).integers(2**62, size=sample.responses.n_items)
    form = _sum_keys(sample.responses, keys, people) + sample.group[people]
    order = np.argsort(form, kind="stable")
    people, form = people[order], form[order]

    def multiply(span: tuple[int, int]) -> Floats:
        piece = slice(*span)
        halves = np.zeros((n_free, n_free, 2))
        likelihood, responses = fit.tables.likelihood, sample.responses
        _add_products(
            likelihood,
            responses,
            terms,
            sample.weights,
            people[piece],
            form[piece],
            with_missing,
            halves,
        )
        return halves

    total = np.zeros((n_free, n_free, 2))
    with serial_blas():
        for halves in in_threads(multiply, spans(len(people), max(PEOPLE_PER_PIECE, 16 * n_free))):
            total += halves
    return total[:, :, 0] + total[:, :, 0].T, total[:, :, 1] + total[:, :, 1].T


@kernel
def _sum_keys(responses: Responses, keys: Integers, people: Integers) -> Integers:
    sums = np.zeros(len(people), np.int64)
    for place in range(len(people)):
        for answer in range(responses.start[people[place]], responses.start[people[place] + 1]):
            sums[place] += keys[responses.item[answer]]
    return sums


@inlined
def _write_rows(
    responses: Responses, terms: _Terms, person: int, group: int, rows: Integers
) -> int:
    """List the rows of ``terms`` that make up a person's complete-data score."""
    count = 0
    for answer in range(responses.start[person], responses.start[person + 1]):
        item = responses.item[answer]
        for offset in range(terms.item_width[item]):
            rows[count] = terms.answer_rows[item, responses.score[answer]] + offset
            count += 1
    for offset in range(terms.group_width[group]):
        rows[count] = terms.group_rows[group] + offset
        count += 1
    return count


@inlined
def _posterior_mean(values: Floats, row: int, posterior: Floats) -> float:
    mean = 0.0
    for node in range(len(posterior)):
        mean += values[row, node] * posterior[node]
    return mean


@kernel
def _add_scores(
    likelihood: Likelihood,
    responses: Responses,
    terms: _Terms,
    weights: Floats,
    people: Integers,
    destination: Integers,
    sums: Floats,
) -> None:
    """Fisher's identity: a person's score is the posterior mean of the complete-data score."""
    posterior, rows = np.empty(terms.gradient.shape[1]), np.empty(len(terms.slot), np.int64)
    for person in people:
        write_posterior(likelihood, person, posterior)
        for column in range(_write_rows(responses, terms, person, likelihood.group[person], rows)):
            score = _posterior_mean(terms.gradient, rows[column], posterior)
            sums[destination[person], terms.slot[rows[column]]] += weights[person] * score


@kernel
def _add_products(
    likelihood: Likelihood,
    responses: Responses,
    terms: _Terms,
    weights: Floats,
    people: Integers,
    form: Integers,
    with_missing: bool,
    halves: Floats,
) -> None:
    """Add one triangle of each product of `_products`, with half of its diagonal."""
    posteriors = np.empty((_PEOPLE_PER_PRODUCT, terms.gradient.shape[1]))
    heavy = np.empty((_PEOPLE_PER_PRODUCT, 2), np.int64)
    rows, root = np.empty(len(terms.slot), np.int64), np.empty(posteriors.shape[1])
    begin = 0
    while begin < len(people):
        size = n_heavy = 0
        while size < min(_PEOPLE_PER_PRODUCT, len(people) - begin):
            if form[begin + size] != form[begin]:
                break
            write_posterior(likelihood, people[begin + size], posteriors[size])
            first, stop = 0, posteriors.shape[1]
            while posteriors[size, first] < _NEGLIGIBLE_MASS:
                first += 1
            while posteriors[size, stop - 1] < _NEGLIGIBLE_MASS:
                stop -= 1
            stop = stop if with_missing else first + 1
            heavy[size, 0], heavy[size, 1] = first, stop - first
            size, n_heavy = size + 1, n_heavy + stop - first

        group = likelihood.group[people[begin]]
        width = _write_rows(responses, terms, people[begin], group, rows)
        scores, deviations = np.empty((width, size)), np.empty((width, n_heavy), np.float32)
        filled = 0
        for member in range(size):
            person, posterior = people[begin + member], posteriors[member]
            lowest, length = np.uint64(heavy[member, 0]), np.uint64(heavy[member, 1])
            offset = np.uint64(filled)
            _write_rows(responses, terms, person, group, rows)
            for node in range(length):
                root[node] = np.sqrt(weights[person] * posterior[lowest + node])
            for column in range(width):
                row = rows[column]
                score = _posterior_mean(terms.gradient, row, posterior)
                scores[column, member] = weights[person] * score
                for node in range(length):
                    deviation = terms.gradient[row, lowest + node] - score
                    deviations[column, offset + node] = root[node] * deviation
            filled += heavy[member, 1]

        missing, cross_product = np.dot(deviations, deviations.T), np.dot(scores, scores.T)
        for one in range(width):
            row = terms.slot[rows[one]]
            for other in range(one, width):
                share, column = 0.5 if other == one else 1.0, terms.slot[rows[other]]
                halves[row, column, 0] += share * missing[one, other]
                halves[row, column, 1] += share * cross_product[one, other]
        begin += size
