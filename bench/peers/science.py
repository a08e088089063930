"""The value and the gradient of a Gaussian process's marginal likelihood, in f64."""

from collections.abc import Callable
from typing import Any

from peers.peers import RNG, Array, Jax, Run, Torch

POINTS = 1000
LOGS = (-1.0, 0.0, -1.0)


def covariance(np: Any, logs: Array, x: Array, identity: Array) -> Array:
    length, amplitude, noise = np.exp(logs)
    return amplitude**2 * np.exp(-0.5 * ((x[:, None] - x) / length) ** 2) + noise**2 * identity


def torch_gaussian_process(lib: Torch) -> Run:
    t = lib.t
    x, y = t.tensor(RNG.normal(size=POINTS)), t.tensor(RNG.normal(size=(POINTS, 1)))
    logs = t.tensor(LOGS, dtype=t.float64, requires_grad=True)
    identity = t.eye(POINTS, dtype=t.float64)

    def run() -> None:
        factor = t.linalg.cholesky(covariance(t, logs, x, identity))
        whitened = t.linalg.solve_triangular(factor, y, upper=False)
        t.autograd.grad(0.5 * (whitened**2).sum() + factor.diagonal().log().sum(), logs)

    return run


def jax_gaussian_process(lib: Jax) -> Run:
    jax, np = lib.jax, lib.np

    def loss(logs: Array, x: Array, y: Array) -> Array:
        factor = np.linalg.cholesky(covariance(np, logs, x, np.eye(POINTS)))
        whitened = jax.scipy.linalg.solve_triangular(factor, y, lower=True)
        return 0.5 * (whitened**2).sum() + np.log(np.diagonal(factor)).sum()

    both = jax.jit(jax.value_and_grad(loss))
    with jax.enable_x64():
        data = [np.asarray(values) for values in (LOGS, *RNG.normal(size=(2, POINTS)))]

    def run() -> None:
        with jax.enable_x64():
            jax.block_until_ready(both(*data))

    return run


SCIENCE: dict[str, dict[str, Callable[[Any], Run]]] = {
    "gaussian_process": {"torch": torch_gaussian_process, "jax": jax_gaussian_process}
}
