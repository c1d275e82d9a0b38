"""An LMLIRT model in JAGS's terms: its file, its data and dispersed starts."""

from pathlib import Path

import numpy as np

from itemsense.sensitivity.jags.runner import JagsModel, Values, seeded
from itemsense.sensitivity.model import Model

_PACKAGE = Path(__file__).resolve().parents[2]
# A wheel holds the models inside the package, and a checkout holds them beside src.
_FOLDERS = (_PACKAGE / "jags_models", _PACKAGE.parents[1] / "jags_models")

# The glm module updates all the effects in one block. Its first choice of sampler for 0/1 answers
# takes five times as long for an iteration as the generic one that it then falls back on.
MODULES = ("glm",)
FACTORIES = {"glm::Holmes-Held": False}


def shipped_text(name: str) -> str:
    """The text of a file in ``jags_models``."""
    folder = next(folder for folder in _FOLDERS if folder.is_dir())
    return (folder / name).read_text(encoding="utf-8")


def jags_model(model: Model) -> JagsModel:
    """The text and the data of a model, with everything numbered from 1."""
    design, priors = model.design, model.priors
    student, time = design.student_and_time()
    data = {
        "n_answers": len(student),
        "n_students": design.n_students,
        "n_classes": design.n_clusters,
        "n_items": design.n_items,
        "n_times": design.n_times,
        "n_covariates": design.n_covariates,
        "score": design.responses.score,
        "student": student + 1,
        "item": design.responses.item + 1,
        "time": time + 1,
        "class": design.cluster + 1,
        "x": np.column_stack([np.ones(design.n_clusters), design.covariates]),
        "zero": np.zeros(design.n_times),
        "identity": np.eye(design.n_times),
        "has_classes": int(model.has_classes),
        "mean_sd": priors.mean_sd,
        "slope_sd": priors.slope_sd,
    }
    if model.kind == "paper":
        data |= {
            "relative_global": int(model.identification.global_ == "relative"),
            "has_class_effects": int(model.has_class_effects),
            "wishart_scale": priors.wishart_scale,
        }
    else:
        scales = ("student_scale", "class_scale", "item_scale", "loading_scale")
        data |= {name: getattr(priors, name) for name in scales}
    return JagsModel(shipped_text(f"lmlirt_{model.kind}.bug"), data, MODULES, FACTORIES)


def dispersed_starts(model: Model, chains: int, seed: int) -> list[Values]:
    """Seeded starts whose means and variances are spread well beyond any usual posterior."""
    rng = np.random.default_rng(seed)
    return seeded([_start(model, rng) for _ in range(chains)], rng)


def _start(model: Model, rng: np.random.Generator) -> Values:
    design = model.design
    items, times = design.n_items, design.n_times
    start = {
        f"{level}_precision": np.exp(rng.uniform(-1, 3, (*groups, times, 1))) * np.eye(times)
        for level, groups in {"student": (), "class": (), "item": (items,)}.items()
    }
    start["free_mean"] = rng.standard_normal((items, times))
    # Effects that all start at 0 would pull their variance to 0 in the first iteration.
    student = rng.standard_normal((design.n_students, times))
    if model.kind == "paper":
        return start | {"student_effect": student}
    shapes = dict.fromkeys(("student", "class", "loading"), (times,)) | {"item": (items, times)}
    start |= {f"{level}_spread": rng.uniform(0.3, 1.5, shape) for level, shape in shapes.items()}
    return start | {"student_raw": student}
