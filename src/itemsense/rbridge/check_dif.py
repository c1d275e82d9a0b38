"""The five DIF tests beside mstDIF's. Both sides get the same items and abilities."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from itemsense.arrays import Flags, Floats
from itemsense.compat import mstDIF
from itemsense.compat.mirt import MirtModel
from itemsense.compat.scDIFtest import scDIFtest
from itemsense.data.names import listing
from itemsense.irt.items import LOWER, SLOPE, Items
from itemsense.rbridge.agreement import share_error
from itemsense.rbridge.ledger import Ledger

_SCORES = (
    "mirt scales the scores of a mean or variance by the person's number of answers, and adds a "
    "prior's whole gradient to each person's scores."
)
_GROUPS = "mstDIF's log_reg takes three or more groups as the numbers 1, 2, 3."
_UNDERFLOW = "mstDIF's log_reg computes R² from likelihoods that underflow in large samples."
_SIB = (
    "mstDIF's mstSIB squares the sum of answers, divides β by its variance, skips cells, and "
    "regresses abilities that count the studied item."
)
_LOGISTIC_COLUMNS = {
    column + suffix: f"logistic: {kind} {name}"
    for suffix, kind in (("", "overall"), ("_u", "uniform"), ("_nu", "non-uniform"))
    for column, name in (("stat", "statistic"), ("p_value", "p-value"), ("eff_size", "ΔR²"))
}
_SIB_COLUMNS = {
    "stat": "sibtest: β",
    "SE": "sibtest: standard error",
    "p_value": "sibtest: p-value",
}


@dataclass(frozen=True)
class DifChecks:
    ledger: Ledger
    resp: pd.DataFrame
    names: list[str]
    by: Any  # a factor, an ordered factor or numbers

    def score(self, in_r: Any, model: MirtModel, seed: int) -> None:
        code = "set.seed(seed); base::summary(scDIFtest::scDIFtest(fit, by))"
        theirs = self.ledger.ask("score test", code, fit=in_r, by=self.by, seed=seed)
        ours, redone = (scDIFtest(model, self.by, as_in_r=way).summary() for way in (False, True))
        simulated = getattr(self.by, "ordered", False)
        for column, name, rule in (
            ("stat", "score: statistic", "closed_form"),
            ("p_value", "score: p-value", "limit_p_value" if simulated else "closed_form"),
        ):
            values = {"ours": ours[column], "theirs": theirs[column], "as_in_r": redone[column]}
            self.ledger.add(name, rule, items=self.names, reason=_SCORES, **values)

    def logistic(self, theta: Floats) -> None:
        resp = self.resp.to_numpy()
        code = "mstDIF::log_reg(resp, by, theta)$results"
        theirs = self.ledger.ask("logistic test", code, resp=resp, by=self.by, theta=theta)
        ours, redone = (
            mstDIF.log_reg(resp, self.by, theta, as_in_r=way)["results"] for way in (False, True)
        )
        tested = self._tested("logistic", ours["stat"], "one group, or no finite solution")
        reason = _GROUPS if len(self.by.categories) > 2 else _UNDERFLOW
        for column, name in _LOGISTIC_COLUMNS.items():
            values = {"ours": ours[column], "theirs": theirs[column], "as_in_r": redone[column]}
            self._add(name, "logistic", tested, reason, **values)

    def sibtest(self, theta: Floats, see: Floats) -> None:
        # R stops at an item with fewer than two takers in a group.
        fewest = self.resp.groupby(self.by.codes).count().min()
        tested = self._tested("sibtest", fewest.where(fewest > 1), "too few takers in a group")
        given = {"resp": self.resp.to_numpy()[:, tested], "DIF_covariate": self.by}
        given |= {"theta": theta, "see": see}
        code = "mstDIF::mstSIB(resp, DIF_covariate, theta, see)$results"
        theirs = self.ledger.ask("SIB test", code, **given)
        ours, redone = (mstDIF.mstSIB(**given, as_in_r=way)["results"] for way in (False, True))
        items = np.array(self.names)[tested].tolist()
        for column, name in _SIB_COLUMNS.items():
            values = {"ours": ours[column], "theirs": theirs[column], "as_in_r": redone[column]}
            self.ledger.add(name, "closed_form", items=items, reason=_SIB, **values)

    def resampling(self, method: str, items: Items, theta: Floats, count: int, seed: int) -> None:
        slope, guessing = items.parameters[:, [SLOPE, LOWER]].T
        given = {"resp": self.resp.to_numpy(), "theta": theta, "DIF_covariate": {"by": self.by}}
        given |= {"a": slope, "b": items.thresholds()[:, 0], "c": guessing, "nSamples": count}
        function = f"{method}_sctest"
        theirs = self.ledger.ask(
            f"{method} test",
            "set.seed(seed); do.call(getExportedValue('mstDIF', name), given)[c('statistic', 'p')]",
            name=function,
            given=given,
            seed=seed,
        )
        ours = getattr(mstDIF, function)(**given, seed=seed)
        tested = self._tested(method, ours["statistic"], "too few takers")
        values = {"ours": ours["statistic"], "theirs": theirs["statistic"]}
        self._add(f"{method}: statistic", "closed_form", tested, None, **values)
        error = np.hypot(share_error(ours["p"], count), share_error(theirs["p"], count))
        values = {"ours": ours["p"], "theirs": theirs["p"], "error": error}
        self._add(f"{method}: p-value", "monte_carlo", tested, None, **values)

    def _tested(self, method: str, figures: Any, cause: str) -> Flags:
        """R gives an item that cannot be tested some number. Here it has none to compare."""
        tested = ~np.isnan(np.ravel(figures))
        if not tested.all():
            names = listing(np.array(self.names)[~tested])
            self.ledger.notes.append(f"Not compared by {method} ({cause}): {names}.")
        return tested

    def _add(
        self, quantity: str, rule: str, tested: Flags, reason: str | None, **by_item: Any
    ) -> None:
        values = {name: np.ravel(each)[tested] for name, each in by_item.items()}
        items = np.array(self.names)[tested].tolist()
        self.ledger.add(quantity, rule, items=items, reason=reason, **values)
