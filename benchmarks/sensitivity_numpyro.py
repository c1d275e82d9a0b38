"""The paper's absolute model in NumPyro, non-centred, as the peer of the native sampler."""

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from numpyro import distributions as dist
from numpyro.infer import MCMC, NUTS

from benchmarks.timing import measure


def covariance_root(name, shape):
    """R with R R′ inverse Wishart(I, 3), from Bartlett's factor of the 2 × 2 precision."""
    squares = numpyro.sample(f"{name}_chi2", dist.Chi2(jnp.array([3.0, 2.0])).expand((*shape, 2)))
    below = numpyro.sample(f"{name}_normal", dist.Normal().expand(shape))
    first, second = squares[..., 0] ** -0.5, squares[..., 1] ** -0.5
    entries = [first, -below * first * second, jnp.zeros(shape), second]
    root = jnp.stack(entries, -1).reshape(*shape, 2, 2)
    numpyro.deterministic(f"{name}_covariance", root @ root.mT)
    return root


def model(answers):
    """``answers`` is complete, as (class, student, time, item), which spares NUTS any indexing."""
    classes, students, times, items = answers.shape
    mean = numpyro.sample("item_mean", dist.Normal(0, 100).expand((items, times)))
    student = numpyro.sample("student", dist.Normal().expand((classes, students, times)))
    cell = numpyro.sample("cell", dist.Normal().expand((classes, items, times)))
    ability = student @ covariance_root("student", ()).T
    difficulty = mean.T + jnp.einsum("ktu,cku->ctk", covariance_root("item", (items,)), cell)
    logit = ability.cumsum(-1)[..., None] - difficulty.cumsum(1)[:, None]
    numpyro.sample("answers", dist.Bernoulli(logits=logit), obs=answers)


def run_nuts(answers, warmup, draws):
    """The measurements of warm-up and of sampling; the second holds (1, draw, ...) arrays."""
    chain = MCMC(NUTS(model), num_warmup=warmup, num_samples=draws, progress_bar=False)

    def warm_up():
        chain.warmup(jax.random.key(1), answers)
        jax.block_until_ready(chain.post_warmup_state)

    def sample():
        chain.run(jax.random.key(2), answers)
        found = chain.get_samples(group_by_chain=True)
        names = "item_mean", "item_covariance", "student_covariance"
        return {name: np.asarray(found[name], float) for name in names}

    return measure(warm_up), measure(sample)
