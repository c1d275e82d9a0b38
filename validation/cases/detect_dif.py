"""The native ``detect_dif``, as published, beside the same steps in mirt, PP and mstDIF."""

from functools import partial

import numpy as np
import pandas as pd

from itemsense import detect_dif
from itemsense.rbridge.agreement import share_error
from validation import samples
from validation.case import Case

_RESAMPLES = 1000

_R = f"""
set.seed(1)
theta <- PP_4pl(as.matrix(resp), b, a, type = "wle", exac = 1e-10, maxsteps = 500)$resPP$resPP[, 1]
fit <- multipleGroup(resp, 1, by, invariance = c("free_means", "free_var", names(resp)),
                     TOL = 1e-6, optimizer = "NR", verbose = FALSE)
found <- list(score = summary(scDIFtest(fit, by))$stat,
              logistic = log_reg(resp, by, theta)$results$stat)
for (method in c("permutation", "bootstrap")) {{
  test <- get(paste0(method, "_sctest"))(resp, theta, a, b, DIF_covariate = by,
                                         nSamples = {_RESAMPLES})
  found[paste0(method, c("", " p"))] <- test[c("statistic", "p")]
}}
found
"""


def _inputs(design: str):
    """Everyone gives as many answers, so mirt's scores are right."""
    data = samples.dichotomous(11, design, 800, 12)
    return {name: data[name] for name in ("resp", "a", "b")} | {"by": data["group"]}


def _python(resp, a, b, by):
    tests = detect_dif(
        resp.assign(by=by),
        by="by",
        bank=pd.DataFrame({"item": resp.columns, "a": a, "b": b}),
        method="score,logistic,permutation,bootstrap",
        procedure="published",
        resamples=4 * _RESAMPLES,
        seed=1,
    ).tests
    found = {}
    for method, rows in tests.groupby("method"):
        p = rows["p_value"]
        # R's error is taken at this p too, since R reports none.
        error = np.hypot(share_error(p, _RESAMPLES), share_error(p, 4 * _RESAMPLES))
        found |= {method: rows["statistic"], f"{method} p": p, f"{method} p.se": error}
    return found


CASES = [
    Case(
        name=f"published, {design}",
        needs=("mirt", "PP", "scDIFtest", "mstDIF"),
        inputs=partial(_inputs, design),
        r=_R,
        python=_python,
        compare={"score": "refitted"}
        | dict.fromkeys(["logistic", "permutation", "bootstrap"], "logistic")
        | dict.fromkeys(["permutation p", "bootstrap p"], "monte_carlo"),
        expected_warnings=("are set to",),
    )
    for design in ("complete", "multistage")
]
