"""Which model each item follows, as users state it: ``"2pl"`` or ``"3pl,CR*=gpcm"``."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from itemsense.data.dataset import Dataset
from itemsense.data.names import as_list, listing, require_name, select_names
from itemsense.data.reading import Reading
from itemsense.errors import InputError
from itemsense.irt.model import ITEM_TYPES

ItemModels = str | Mapping[str, str]

_DICHOTOMOUS = ("2pl", "3pl")


def allows_partial_credit(model: ItemModels, reading: Reading) -> bool:
    """Whether to read scores above 1. Rasch items take them only with ``max_score``."""
    named = {name for _, name in _rules(model)}
    return bool(named & {"gpcm", "graded"}) or ("rasch" in named and bool(reading.get("max_score")))


def item_models(model: ItemModels, dataset: Dataset) -> NDArray[np.str_]:
    """The model of each item. A later rule wins, and an item that no rule names is 2PL.

    Of several plain names, as in ``"3pl,graded"``, each item takes the one that fits its scores.
    """
    items, polytomous = np.array(dataset.items), dataset.categories > 2
    models = np.full(len(items), "2pl", dtype="<U8")
    plain = [name for pattern, name in _rules(model) if pattern is None]
    for name in plain:
        fits = polytomous == (name in ("gpcm", "graded"))
        models[fits | (len(plain) == 1)] = name
    for pattern, name in _rules(model):
        if pattern is not None:
            models[np.isin(items, select_names(pattern, dataset.items, "item"))] = name
    misfits = polytomous & np.isin(models, _DICHOTOMOUS)
    if misfits.any():
        raise InputError(
            f"{listing(items[misfits])} have response codes above 1, which their model does not "
            "allow. Give them gpcm or graded, or name the codes with --missing or --wrong."
        )
    return np.where(~polytomous & np.isin(models, ("gpcm", "graded")), "2pl", models)


def _rules(model: ItemModels) -> list[tuple[str | None, str]]:
    if isinstance(model, Mapping):
        pairs = list(model.items())
    else:
        pairs = [part.rpartition("=")[::2] for part in as_list(model)]
    return [
        (pattern or None, require_name(name.strip().lower(), ITEM_TYPES, "item model"))
        for pattern, name in pairs
    ]
