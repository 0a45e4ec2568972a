"""The No-U-Turn sampler, through the surrogate's gradients."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array
from scipy.special import ndtr

from emulax.studies.design import farthest
from emulax.studies.inference.likelihood import Gaussian
from emulax.studies.inference.readings import Readings
from emulax.studies.response import AbstractResponse
from emulax.studies.spaces.space import Space
from emulax.training.cores import in_parallel

CHAINS = 4
_WARM_UP = 150
_KNOTS = np.linspace(-8, 8, 1601)


class Target(NamedTuple):
    """Arrays only, so that one compilation serves all measurements of the same shape."""

    curves: Any
    """Each free input's value at the knots of its normal coordinate."""
    root: Any
    spreading: Any
    """Free inputs by inputs."""
    fixed: Any
    """Settings by inputs, with zero for the free ones."""
    places: Any
    weights: Any
    gaussian: Gaussian


def _log_density(response: AbstractResponse, target: Target, z: Array) -> Array:
    size = len(target.root)
    free = jax.vmap(jnp.interp, (0, None, 0))(target.root @ z[:size], _KNOTS, target.curves)
    y = response.function(target.fixed + free @ target.spreading).ravel()
    predicted = jnp.sum(y[target.places] * target.weights, axis=1)
    return target.gaussian.log_prob(predicted[None], z[None, size:])[0] - 0.5 * z @ z


@functools.lru_cache(maxsize=2)
def _sampler(response: AbstractResponse, draws: int) -> Any:
    import blackjax
    from blackjax.adaptation.step_size import dual_averaging_adaptation

    kernel, (begin, adapt, _) = blackjax.nuts.build_kernel(), dual_averaging_adaptation(0.9)

    def chain(target: Target, shape: Array, start: Array, key: Array) -> tuple[Array, Array]:
        def density(white: Array) -> Array:
            return _log_density(response, target, start + shape @ white)

        def step(carried: tuple, turn: Array) -> tuple[tuple, tuple]:
            (state, tuning), warming = carried, turn < _WARM_UP
            length = jnp.exp(jnp.where(warming, tuning.log_step_size, tuning.log_step_size_avg))
            own = jax.random.fold_in(key, turn)
            state, facts = kernel(own, state, density, length, jnp.ones(len(start)), 7)
            tuned = adapt(tuning, facts.acceptance_rate)
            tuning = jax.tree.map(functools.partial(jnp.where, warming), tuned, tuning)
            return (state, tuning), (start + shape @ state.position, facts.is_divergent)

        first = blackjax.nuts.init(jnp.zeros_like(start), density), begin(0.5)
        z, divergent = jax.lax.scan(step, first, jnp.arange(_WARM_UP + draws))[1]
        return z[_WARM_UP:], divergent[_WARM_UP:].sum()

    return jax.jit(chain)


def sample(
    response: AbstractResponse,
    space: Space,
    readings: Readings,
    gaussian: Gaussian,
    pilot: np.ndarray,
    count: int,
    rng: np.random.Generator,
) -> tuple[np.ndarray, dict[str, Any]]:
    """Normal coordinates, and diagnostics. The chains start far apart among the `pilot` sample."""
    spreading = np.eye(len(space.names))[space.free]
    target = Target(
        np.array([space.marginals[place].quantile(ndtr(_KNOTS)) for place in space.free]),
        space.root,
        spreading,
        readings.inputs(space.at_normal(pilot[:1])) * ~spreading.any(axis=0),
        readings.places + readings.setting[:, None] * response.size,
        readings.weights,
        gaussian,
    )
    covariance = np.atleast_2d(np.cov(pilot.T))
    shape = np.linalg.cholesky(covariance + 1e-10 * np.diag(covariance.diagonal() + 1e-20))
    starts = pilot[farthest(np.linalg.solve(shape, pilot.T).T, pilot[:0], CHAINS)]
    chain, seeds = (
        _sampler(response, max(-(-count // CHAINS), 250)),
        rng.integers(2**31, size=CHAINS),
    )

    def run(place: int) -> tuple:
        return jax.device_get(chain(target, shape, starts[place], jax.random.key(seeds[place])))

    with jax.enable_x64(True):
        z, divergent = map(np.array, zip(*in_parallel(run, range(CHAINS)), strict=True))
    r_hat, effective = diagnostics(z)
    facts = {"r_hat": r_hat, "effective_samples": effective, "divergences": int(divergent.sum())}
    return z.swapaxes(0, 1).reshape(-1, z.shape[2])[:count], facts


def diagnostics(z: np.ndarray) -> tuple[float, float]:
    """From chains by draws by unknowns: the worst split R-hat, and least effective sample size.

    Gelman et al. (2013), section 11.5. In NumPy, as compiling it would take longer than sampling.
    """
    half = z.shape[1] // 2
    z = np.concatenate([z[:, :half], z[:, -half:]])
    within = z.var(axis=1, ddof=1).mean(axis=0) + 1e-300
    whole = within * (half - 1) / half + z.mean(axis=1).var(axis=0, ddof=1)
    power = np.abs(np.fft.rfft(z - z.mean(axis=1, keepdims=True), 2 * half, axis=1)) ** 2
    lagged = np.fft.irfft(power, axis=1)[:, : half // 2 * 2].mean(axis=0) / half
    pairs = (1 - (within - lagged) / whole).reshape(-1, 2, z.shape[2]).sum(axis=1)
    time = 2 * np.sum(pairs * np.cumprod(pairs > 0, axis=0), axis=0) - 1
    return float(np.sqrt(whole / within).max()), float(len(z) * half / max(time.max(), 0.3))
