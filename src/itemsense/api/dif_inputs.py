"""The answers, item parameters and panel of a DIF review, checked against each other."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from itemsense.api.bank import Bank, BankLike, read_bank
from itemsense.api.dif_options import DifOptions
from itemsense.api.item_models import ItemModels, allows_partial_credit, item_models
from itemsense.api.panel import Layout, PanelOptions, read_layout
from itemsense.data.covariates import read_weights
from itemsense.data.dataset import Dataset, read_dataset
from itemsense.data.names import listing
from itemsense.data.reading import Reading, Table
from itemsense.data.responses import Responses
from itemsense.dif.linking import Source
from itemsense.errors import InputError
from itemsense.irt.items import SLOPE, Items
from itemsense.irt.model import score_counts

_FEWEST_ITEMS = 3


@dataclass(frozen=True)
class DifInputs:
    dataset: Dataset
    source: Source
    bank: Bank | None
    panel: PanelOptions | None
    notes: tuple[str, ...]

    @classmethod
    def read(
        cls,
        data: Table,
        reading: Reading,
        options: DifOptions,
        bank: "BankLike | None",
        model: ItemModels,
        panel: PanelOptions | None,
    ) -> "DifInputs":
        if not options.by and bank is None:
            raise InputError("Name a covariate with --by, or give a --bank to test drift against.")
        known, notes = None if bank is None else read_bank(bank), []
        polytomous = allows_partial_credit(model, reading)
        if known and known.items.most_categories > 2:
            polytomous = True
            reading["max_score"] = reading.get("max_score") or known.items.most_categories - 1
        dataset = read_dataset(
            data,
            reading,
            columns=[*options.by, options.weights, options.cluster],
            default_items=[*known.names, *known.uncalibrated] if known else None,
            polytomous=polytomous,
        )
        if known and (absent := np.isin(dataset.items, known.uncalibrated)).any():
            names = listing(np.array(dataset.items)[absent])
            notes.append(f"Not tested, as the bank has no parameters for them: {names}.")
            dataset = dataset.keep_items(~absent)
        if len(dataset.items) < _FEWEST_ITEMS:
            raise InputError(f"DIF needs at least {_FEWEST_ITEMS} items, to tell it from ability.")
        dataset = dataset.answered().complete([options.cluster])
        if options.weights:
            dataset = dataset.keep(read_weights(dataset, options.weights) > 0, "a weight of 0")
        source = _on_logit_scale(known, dataset) if known else item_models(model, dataset).tolist()
        return cls(dataset, source, known, panel, tuple(notes))

    def responses(self, dataset: Dataset) -> tuple[Responses, list[str]]:
        """Calibration needs every score of a polytomous item, so unused ones are closed up."""
        responses, used = dataset.responses, score_counts(dataset.responses) > 0
        ranks = np.cumsum(used, axis=1) - 1
        gapped = (used & (ranks < np.arange(used.shape[1]))).any(axis=1) & used[:, 2:].any(axis=1)
        if self.bank or not gapped.any():
            return responses, []
        ranks[~gapped] = np.arange(used.shape[1])
        scores = ranks.astype(np.int8)[responses.item, responses.score]
        names = listing(np.array(dataset.items)[gapped])
        note = f"Nobody earned some of the scores of {names}; the rest are counted from 0."
        return responses._replace(score=scores), [note]

    def layout(self, items: Items) -> Layout | None:
        """The panel over the tested items, if the options or the bank state one."""
        listed = self.bank is not None and {"stage", "module"} <= set(self.bank.table)
        if not listed and not self.panel:
            return None
        table = self.bank.table if self.bank else pd.DataFrame({"item": self.dataset.items})
        table = table[table["item"].isin(self.dataset.items)]
        return read_layout(Bank(self.dataset.items, items, table), self.panel or {})


def _on_logit_scale(bank: Bank, dataset: Dataset) -> Items:
    items = bank.items_for(dataset)
    slope, middle = np.median(np.abs(items.parameters[:, SLOPE])), np.nanmedian(items.thresholds())
    if not (0.25 <= slope <= 5.0 and abs(middle) <= 4.0):
        raise InputError(
            f"The bank's median slope is {slope:.3g} and its median difficulty {middle:.3g}. "
            "Put it on a scale where abilities have a mean near 0 and an SD near 1."
        )
    return items
