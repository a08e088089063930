"""Loops, branches, vmap and odeint against JAX, with derivatives in both modes.

Each program takes xs (n, k), w (k, k) and h (k). transform_scripts.cpp has the same.
"""

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
import torch
from harness import Draw, Script, generator
from jax import Array, lax
from jax.experimental.ode import odeint

jax.config.update("jax_enable_x64", True)

Arrays = tuple[Array, ...]
Program = Callable[..., Arrays]

# JAX chooses other steps and solves an adjoint equation for its gradients, so the two agree only
# as far as both are right. The least exact is the gradient at the times: it is the slope of the
# interpolant, whose error falls as the step's tolerance to the power 4/5.
ODE_STEP_TOLERANCE = {"f32": 1e-6, "f64": 1e-12}
ODE_AGREEMENT = {"f32": 1e-3, "f64": 1e-7}


def recurrence(xs: Array, w: Array, h: Array, reverse: bool = False) -> Arrays:
    def step(state: Array, x: Array) -> tuple[Array, Array]:
        return jnp.tanh(state @ w + x), state * x

    return lax.scan(step, h, xs, reverse=reverse)


def swapped_carries(xs: Array, w: Array, h: Array) -> Arrays:
    def step(state: Arrays, _: None) -> tuple[Arrays, Array]:
        return (jnp.sin(state[1] @ w), state[0]), state[0].sum()

    last, sums = lax.scan(step, (h, xs.sum(0)), length=5)
    return *last, sums


def until_three(xs: Array, w: Array, h: Array) -> Arrays:
    def step(state: Arrays) -> Arrays:
        return jnp.tanh(state[0] @ w + xs.sum(0)), state[1] + 0.3 + jnp.mean(state[0] ** 2)

    return lax.while_loop(lambda state: state[1] < 3, step, (h, 4 * h[0] ** 2))


def by_sign(xs: Array, w: Array, h: Array) -> Arrays:
    # The side that is not taken would be NaN.
    return lax.cond(
        h[0] > 0,
        lambda: (jnp.sqrt(h[0]) * jnp.tanh(h @ w), jnp.cos(xs)),
        lambda: (jnp.sqrt(-h[0]) * h, xs @ w),
    )


def layer(xs: Array, w: Array, h: Array) -> Arrays:
    return jax.nn.softmax(h @ w), xs @ h


def own_gradients(xs: Array, w: Array, h: Array) -> Arrays:
    return jax.grad(lambda w, h: jnp.tanh(xs * h @ w).sum(), (0, 1))(w, h)


def scanned(inner: Program) -> Program:
    """Carries the first result of `inner`, and stacks the second."""

    def program(xs: Array, w: Array, h: Array) -> Arrays:
        return lax.scan(lambda state, x: inner(xs, w, 0.5 * state + x), h, xs)

    return program


def mapped(inner: Program) -> Program:
    return lambda xs, w, h: jax.vmap(lambda x: inner(xs, w, x * h))(xs)


PROGRAMS: dict[str, dict[str, Program]] = {
    "scan": {
        "recurrence": recurrence,
        "reverse": functools.partial(recurrence, reverse=True),
        "swapped_carries": swapped_carries,
        "scan recurrence": scanned(recurrence),
    },
    "while_loop": {"until_three": until_three, "scan until_three": scanned(until_three)},
    "cond": {"by_sign": by_sign, "scan by_sign": scanned(by_sign)},
    "vmap": {
        "vmap layer": mapped(layer),
        "vmap vmap layer": mapped(mapped(layer)),
        "vmap own_gradients": mapped(own_gradients),
        "vmap recurrence": mapped(recurrence),
        "vmap until_three": mapped(until_three),
        "vmap by_sign": mapped(by_sign),
    },
}


def trajectory(xs: Array, w: Array, h: Array, times: Array) -> Arrays:
    # JAX's times must rise.
    way = jnp.sign(times[-1] - times[0])

    def slope(y: Array, t: Array) -> Array:
        return way * (jnp.tanh(y @ w) * jnp.cos(way * t) + h)

    return (odeint(slope, xs, way * times, rtol=1e-12, atol=1e-12),)


@functools.cache
def with_gradients(program: Program, forward: bool) -> Callable[[Arrays], tuple[Arrays, Arrays]]:
    def loss(inputs: Arrays) -> tuple[Array, Arrays]:
        results = program(*inputs)
        return sum(jnp.sin(result).sum() for result in results), results

    return jax.jit((jax.jacfwd if forward else jax.grad)(loss, has_aux=True))


def expected_of(
    program: Program, feeds: list[torch.Tensor], forward: bool
) -> dict[str, torch.Tensor]:
    inputs = tuple(feed.double().numpy() for feed in feeds)
    grads, results = with_gradients(program, forward)(inputs)
    expected = {f"result {index}": result for index, result in enumerate(results)}
    expected |= {f"gradient {index}": grad for index, grad in enumerate(grads)}
    expected["jvp"] = sum((np.cos(x) * grad).sum() for x, grad in zip(inputs, grads, strict=True))
    return {what: torch.from_numpy(np.array(value)) for what, value in expected.items()}


def drawn_feeds(draw: Draw, dtype: str, least_rows: int) -> list[torch.Tensor]:
    draw.special = False
    # JAX compiles for each shape, so there are few.
    n, k = draw.choice(((least_rows, 2), (3, 1), (5, 9)))
    bound = k**-0.5
    return [
        draw.tensor([n, k], (dtype,), -1, 1),
        draw.tensor([k, k], (dtype,), -bound, bound),
        draw.tensor([k], (dtype,), -1, 1),
    ]


@generator(*PROGRAMS)
def transform(draw: Draw, name: str) -> Script:
    program = draw.choice(list(PROGRAMS[name]))
    feeds = drawn_feeds(draw, draw.choice(("f32", "f64")), least_rows=0)
    # JAX has no reverse mode for a while loop.
    expected = expected_of(PROGRAMS[name][program], feeds, forward="until_three" in program)
    settings = {"program": program, "dynamic": draw.chance(0.3)}
    return Script("transform", settings, {}, feeds, expected)


@generator("odeint")
def ode(draw: Draw, _: str) -> Script:
    dtype = draw.choice(("f32", "f64"))
    feeds = drawn_feeds(draw, dtype, least_rows=1)
    feeds.append(draw.tensor([4], (dtype,), -1, 2).sort(descending=draw.chance(0.3)).values)
    tolerance = ODE_STEP_TOLERANCE[dtype]
    settings = {"program": "trajectory", "tolerance": tolerance, "dynamic": draw.chance(0.3)}
    expected = expected_of(trajectory, feeds, forward=False)
    return Script("transform", settings, {}, feeds, expected, ODE_AGREEMENT[dtype])
