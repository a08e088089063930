"""Loops, a Jacobian and per-example gradients, each in the peers that have a fast form of it."""

from collections.abc import Callable, Sequence
from typing import Any

from peers.peers import RNG, Array, Jax, Run, Torch, dense, loss, normal, problem, stack

STEPS, BATCH, INPUTS, HIDDEN = 200, 16, 32, 128
JACOBIAN_WIDTHS = (256, 512, 512, 256)


def sequences() -> list[Array]:
    return [normal(STEPS, BATCH, INPUTS), RNG.integers(0, 10, BATCH)]


def torch_lstm(lib: Torch) -> Run:
    lstm, head = lib.t.nn.LSTM(INPUTS, HIDDEN), lib.t.nn.Linear(HIDDEN, 10)
    adam = lib.t.optim.Adam([*lstm.parameters(), *head.parameters()], 1e-3, fused=True)
    x, y = map(lib.t.tensor, sequences())

    def step() -> None:
        adam.zero_grad()
        lib.xent(head(lstm(x)[0][-1]), y).backward()
        adam.step()

    return step


def jax_lstm(lib: Jax) -> Run:
    sigmoid = lib.jax.nn.sigmoid

    def objective(p: Sequence[Array], x: Array, y: Array) -> Array:
        def cell(state: tuple[Array, Array], row: Array) -> tuple[tuple[Array, Array], None]:
            gates = lib.linear(row, *p[:2]) + lib.linear(state[0], *p[2:4])
            i, f, g, o = lib.np.split(gates, 4, -1)
            c = sigmoid(f) * state[1] + sigmoid(i) * lib.tanh(g)
            return (sigmoid(o) * lib.tanh(c), c), None

        (h, _), _ = lib.jax.lax.scan(cell, (lib.np.zeros((BATCH, HIDDEN)),) * 2, x)
        return lib.xent(lib.linear(h, *p[4:]), y)

    params = dense(INPUTS, 4 * HIDDEN) + dense(HIDDEN, 4 * HIDDEN) + dense(HIDDEN, 10)
    return lib.adam_step(objective, params, sequences())


def jax_ode(lib: Jax) -> Run:
    h = 1e-3

    def objective(p: Sequence[Array], start: Array) -> Array:
        def runge_kutta(u: Array, _: None) -> tuple[Array, None]:
            a = stack(lib, p, u, lib.tanh)
            b = stack(lib, p, u + h / 2 * a, lib.tanh)
            c = stack(lib, p, u + h / 2 * b, lib.tanh)
            d = stack(lib, p, u + h * c, lib.tanh)
            return u + h / 6 * (a + 2 * b + 2 * c + d), None

        return (lib.jax.lax.scan(runge_kutta, start, length=2000)[0] ** 2).mean()

    return lib.adam_step(objective, dense(2, 32, 2), [normal(16, 2)])


def torch_jacobian(lib: Torch) -> Run:
    params = [lib.t.tensor(p) for p in dense(*JACOBIAN_WIDTHS)]
    x = lib.t.tensor(normal(JACOBIAN_WIDTHS[0]))
    jacobian = lib.t.func.jacrev(lambda at: stack(lib, params, at, lib.tanh))
    return lambda: jacobian(x)


def jax_jacobian(lib: Jax) -> Run:
    data = (dense(*JACOBIAN_WIDTHS), normal(JACOBIAN_WIDTHS[0]))
    params, x = lib.jax.tree.map(lib.np.asarray, data)
    jacobian = lib.jax.jit(lib.jax.jacrev(lambda at, p: stack(lib, p, at, lib.tanh)))
    return lambda: jacobian(x, params).block_until_ready()


def jax_per_example(lib: Jax) -> Run:
    params, (x, y) = lib.jax.tree.map(lib.np.asarray, problem("mlp"))
    of_one = lib.jax.grad(lambda p, image, label: loss(lib, "mlp", p, image, label))
    of_each = lib.jax.jit(lib.jax.vmap(of_one, (None, 0, 0)))
    return lambda: lib.jax.block_until_ready(of_each(params, x, y))


TRANSFORMS: dict[str, dict[str, Callable[[Any], Run]]] = {
    "lstm": {"torch": torch_lstm, "jax": jax_lstm},
    "ode": {"jax": jax_ode},
    "jacobian": {"torch": torch_jacobian, "jax": jax_jacobian},
    "per_example": {"jax": jax_per_example},
}
