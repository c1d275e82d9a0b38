"""The passes over the answers. Given Pólya-Gamma weights ω, an answer with logit η and
κ = X − ½ has the likelihood exp(κη − ωη²/2), which is Gaussian evidence."""

import numpy as np
from numpy.random import Generator

from itemsense.arrays import Floats, Integers
from itemsense.kernels import kernel
from itemsense.sensitivity.model import Design
from itemsense.sensitivity.native.gaussian import about_changes
from itemsense.sensitivity.native.polya_gamma import draw_weights


def difficulty_levels(difficulty: Floats) -> Floats:
    """Add up changes (time, item, class) to levels (class, time, item), as the passes read them."""
    levels = difficulty.transpose(2, 0, 1).copy()
    for time in range(1, len(difficulty)):
        levels[:, time] += levels[:, time - 1]
    return levels


def augment(design: Design, student: Floats, levels: Floats, rng: Generator) -> Floats:
    """Draw the weight of every answer."""
    start, item, _, _ = design.responses
    return draw_weights(_logits(start, item, design.cluster, student, levels), rng)


def student_evidence(design: Design, weight: Floats, levels: Floats) -> Floats:
    """Evidence about each student's θ_ci."""
    start, item, score, _ = design.responses
    return about_changes(*_student_sums(start, item, score, design.cluster, weight, levels))


def cell_evidence(design: Design, weight: Floats, student: Floats) -> Floats:
    """Evidence about β_ck − γ_k θ_c, with the classes of one item side by side."""
    start, item, score, n_items = design.responses
    sums = np.zeros((design.n_clusters, design.n_times, n_items, 2))
    _add_cell_sums(start, item, score, design.cluster, weight, student, sums)
    return about_changes(*sums.transpose(3, 1, 2, 0).copy().reshape(2, design.n_times, -1))


# Unsigned indices spare the inner loops numba's test for counting from the end.


@kernel
def _logits(
    start: Integers, item: Integers, cluster: Integers, student: Floats, levels: Floats
) -> Floats:
    times, students = student.shape
    logit = np.empty(len(item))
    for person in range(students):
        ability, group = 0.0, np.uint32(cluster[person])
        for time in range(times):
            ability += student[time, person]
            row = person * times + time
            for answer in range(np.uint64(start[row]), np.uint64(start[row + 1])):
                logit[answer] = ability - levels[group, time, np.uint32(item[answer])]
    return logit


@kernel
def _student_sums(
    start: Integers,
    item: Integers,
    score: Integers,
    cluster: Integers,
    weight: Floats,
    levels: Floats,
) -> tuple[Floats, Floats]:
    times, students = levels.shape[1], len(cluster)
    weights, linears = np.empty((times, students)), np.empty((times, students))
    for person in range(students):
        group = np.uint32(cluster[person])
        for time in range(times):
            row = person * times + time
            total = linear = 0.0
            for answer in range(np.uint64(start[row]), np.uint64(start[row + 1])):
                difficulty = levels[group, time, np.uint32(item[answer])]
                total += weight[answer]
                linear += score[answer] - 0.5 + weight[answer] * difficulty
            weights[time, person], linears[time, person] = total, linear
    return weights, linears


@kernel
def _add_cell_sums(
    start: Integers,
    item: Integers,
    score: Integers,
    cluster: Integers,
    weight: Floats,
    student: Floats,
    sums: Floats,
) -> None:
    times, students = student.shape
    for person in range(students):
        ability, group = 0.0, np.uint32(cluster[person])
        for time in range(times):
            ability += student[time, person]
            row = person * times + time
            for answer in range(np.uint64(start[row]), np.uint64(start[row + 1])):
                asked, omega = np.uint32(item[answer]), weight[answer]
                sums[group, time, asked, 0] += omega
                sums[group, time, asked, 1] += omega * ability - (score[answer] - 0.5)
