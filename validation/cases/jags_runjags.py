"""``run_jags`` and ``extend_jags``. Both sides seed the same JAGS, so the very draws must agree."""

import numpy as np

from itemsense.compat.runjags import extend_jags, run_jags
from validation.case import Case

COUNTS = """model {
  for (i in 1:N) { y[i] ~ dpois(exp(b[1] + b[2] * x[i])) }
  for (j in 1:2) { b[j] ~ dnorm(0, 0.1) }
  for (i in 1:2) { for (j in 1:3) { grid[i, j] <- b[i] * j } }
  constant <- 3
  z ~ dbin(0.4, 5)
}"""


def counts():
    return {
        "model": COUNTS,
        "data": {"N": 5, "y": np.array([1, 2, np.nan, 4, 7]), "x": np.arange(5) - 2.0},
        "inits": [
            {
                "b": np.array([chain, -chain]) / 4,
                ".RNG.name": "base::Mersenne-Twister",
                ".RNG.seed": chain,
            }
            for chain in (1, 2, 3)
        ],
    }


def like_coda(model, data, inits):
    run = run_jags(model, ["b", "grid"], data, None, inits, 50, 400, 100, thin=2)
    table = run["summaries"]
    return {
        "names": list(table.index),
        "draws": run["mcmc"][2].iloc[-2:],
        "interval": table[["Lower95", "Upper95"]],
        "effective": (table["SD"] / table["MCerr"]) ** 2,
        "autocorrelation": table["AC.20"],
        "psrf": table["psrf"],
    }


def like_runjags(model, data, inits):
    monitor = ["b", "constant", "z", "grid[2,2:3]", "y[3]", "deviance"]
    run = run_jags(model, monitor, data, None, inits, 50, 200, 100, thin=3)
    longer = extend_jags(run, sample=100, adapt=60)
    other = extend_jags(run, "grid[1,1]", "z", 2, burnin=10, sample=100, adapt=60)
    return {
        "rows": list(run["summaries"].index),
        "columns": list(run["summaries"].columns),
        "summaries": run["summaries"],
        "longer": longer["summaries"]["Mean"],
        "other": other["summaries"]["Mean"],
        "counts": [
            [each["burnin"], each["sample"], len(each["mcmc"])] for each in (run, longer, other)
        ],
    }


CASES = [
    Case(
        name="draws against rjags, summaries against coda",
        needs=("rjags", "coda"),
        inputs=counts,
        r="""
        fit <- jags.model(textConnection(model), data, inits, 3, n.adapt = 100, quiet = TRUE)
        update(fit, 50, progress.bar = "none")
        draws <- coda.samples(fit, c("b", "grid"), 800, thin = 2, progress.bar = "none")
        list(
          names = varnames(draws),
          draws = unname(as.matrix(draws[[3]])[399:400, ]),
          interval = unname(HPDinterval(as.mcmc(as.matrix(draws)))[, ]),
          effective = effectiveSize(draws),
          autocorrelation = autocorr.diag(draws, lags = 10)[1, ],
          psrf = gelman.diag(draws, autoburnin = FALSE, multivariate = FALSE)$psrf[, 1]
        )""",
        python=like_coda,
        compare={"names": "exact"}
        | dict.fromkeys(
            ["draws", "interval", "effective", "autocorrelation", "psrf"], "closed_form"
        ),
    ),
    Case(
        name="run.jags and extend.jags",
        needs=("runjags",),
        inputs=counts,
        r="""
        runjags.options(silent.jags = TRUE, silent.runjags = TRUE)
        monitor <- c("b", "constant", "z", "grid[2,2:3]", "y[3]", "deviance")
        run <- run.jags(model, monitor, data, 3, inits, 50, 200, 100, thin = 3, method = "rjags",
                        normalise.mcmc = FALSE)
        run$method.options$rjags <- NULL  # so that each extension compiles again, from end.state
        longer <- extend.jags(run, sample = 100, adapt = 60)
        other <- extend.jags(run, "grid[1,1]", "z", 2, burnin = 10, sample = 100, adapt = 60)
        count <- function(each) c(each$burnin, each$sample, length(each$mcmc))
        list(
          rows = rownames(run$summaries), columns = colnames(run$summaries),
          summaries = unname(run$summaries),
          longer = longer$summaries[, "Mean"], other = other$summaries[, "Mean"],
          counts = rbind(count(run), count(longer), count(other))
        )""",
        python=like_runjags,
        compare=dict.fromkeys(["rows", "columns", "counts"], "exact")
        | dict.fromkeys(["summaries", "longer", "other"], "closed_form"),
    ),
]
