"""The five DIF tests beside mstDIF's. Both sides get the same items and abilities."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from itemsense.arrays import Floats
from itemsense.compat import mstDIF
from itemsense.compat.mirt import MirtModel
from itemsense.compat.scDIFtest import scDIFtest
from itemsense.irt.items import LOWER, SLOPE, Items
from itemsense.rbridge.agreement import share_error
from itemsense.rbridge.ledger import Ledger

_SCORES = (
    "mirt scales the scores of a mean or variance by the person's number of answers, and adds a "
    "prior's whole gradient to each person's scores."
)
_LOGISTIC = (
    "mstDIF's log_reg takes three or more groups as the numbers 1, 2, 3, and its R² underflows "
    "beyond about 1,100 takers."
)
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
        code = "set.seed(seed); summary(scDIFtest::scDIFtest(fit, by))"
        theirs = self.ledger.ask("score test", code, fit=in_r, by=self.by, seed=seed)
        ours, redone = (scDIFtest(model, self.by, as_in_r=way).summary() for way in (False, True))
        simulated = getattr(self.by, "ordered", False)
        for column, name, rule in (
            ("stat", "score: statistic", "closed_form"),
            ("p_value", "score: p-value", "limit_p_value" if simulated else "closed_form"),
        ):
            self._add(name, rule, ours[column], theirs[column], redone[column], _SCORES)

    def logistic(self, theta: Floats) -> None:
        resp = self.resp.to_numpy()
        code = "mstDIF::log_reg(resp, by, theta)$results"
        theirs = self.ledger.ask("logistic test", code, resp=resp, by=self.by, theta=theta)
        ours, redone = (
            mstDIF.log_reg(resp, self.by, theta, as_in_r=way)["results"] for way in (False, True)
        )
        if len(untested := np.array(self.names)[ours["stat"].isna()]):
            self.ledger.notes.append(
                f"The logistic regression has no finite solution, and is not compared, for "
                f"{len(untested):,} of the items, such as {untested[0]}."
            )
        for column, name in _LOGISTIC_COLUMNS.items():
            tables = (table[column].to_numpy() for table in (ours, theirs, redone))
            self._add(name, "logistic", *tables, _LOGISTIC, where=ours["stat"].notna())

    def sibtest(self, theta: Floats, see: Floats) -> None:
        # R stops at an item with fewer than two takers in a group.
        enough = (self.resp.groupby(self.by.codes).count() > 1).all().to_numpy()
        given = {"resp": self.resp.to_numpy()[:, enough], "DIF_covariate": self.by}
        given |= {"theta": theta, "see": see}
        code = "mstDIF::mstSIB(resp, DIF_covariate, theta, see)$results"
        theirs = self.ledger.ask("SIB test", code, **given)
        ours, redone = (mstDIF.mstSIB(**given, as_in_r=way)["results"] for way in (False, True))
        for column, name in _SIB_COLUMNS.items():
            self.ledger.add(
                name,
                "closed_form",
                ours[column],
                theirs[column],
                items=np.array(self.names)[enough].tolist(),
                as_in_r=redone[column],
                reason=_SIB,
            )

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
        self._add(f"{method}: statistic", "closed_form", ours["statistic"], theirs["statistic"])
        error = np.hypot(share_error(ours["p"], count), share_error(theirs["p"], count))
        self.ledger.add(
            f"{method}: p-value",
            "monte_carlo",
            ours["p"],
            theirs["p"],
            items=self.names,
            error=error,
        )

    def _add(
        self,
        quantity: str,
        rule: str,
        ours: Any,
        theirs: Any,
        as_in_r: Any = None,
        reason: str | None = None,
        where: Any = slice(None),
    ) -> None:
        ours, theirs, items = (np.ravel(values)[where] for values in (ours, theirs, self.names))
        as_in_r = None if as_in_r is None else np.ravel(as_in_r)[where]
        self.ledger.add(quantity, rule, ours, theirs, items=items, as_in_r=as_in_r, reason=reason)
