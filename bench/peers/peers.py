"""The small models and the reductions, in PyTorch and JAX."""

import math
import statistics
import time
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

# A tensor of NumPy, PyTorch or JAX. Each peer lives in an environment of its own.
Array = Any
Function = Callable[..., Array]
Run = Callable[[], object]

RNG = np.random.default_rng(0)
MLPS = {  # name: (batch, widths)
    "mlp": (128, (784, 256, 128, 10)),
    "mlp_odd": (37, (333, 100, 333, 10)),
    "mlp_single": (1, (784, 256, 128, 10)),
}
GPTS = {
    "gpt": {"layers": 4, "width": 128, "heads": 4, "context": 64, "batch": 12, "vocab": 256},
    "gpt_long": {"layers": 2, "width": 100, "heads": 4, "context": 512, "batch": 3, "vocab": 333},
}
# Convolutions with relu, then the mean over positions and a linear layer.
CONVOLUTIONS = {  # name: (images, [(channels, size, stride, groups), ...])
    "cnn_strided": ((37, 3, 65, 65), [(20, 5, 2, 1), (50, 3, 2, 1), (100, 3, 2, 1)]),
    "cnn_depthwise": (
        (16, 3, 32, 32),
        [(48, 3, 1, 1), (48, 3, 1, 48), (100, 1, 1, 1), (100, 3, 2, 100), (100, 1, 1, 1)],
    ),
}
REDUCTIONS = {  # name: (operation, shape, axes)
    "sum_all": ("sum", (4096, 4096), (0, 1)),
    "sum_rows": ("sum", (4096, 4096), (1,)),
    "sum_cols": ("sum", (4096, 4096), (0,)),
    "sum_nchw": ("sum", (64, 64, 56, 56), (0, 2, 3)),
    "sum_middle": ("sum", (256, 256, 256), (1,)),
    "sum_short_rows": ("sum", (4194304, 4), (1,)),
    "sum_few_cols": ("sum", (4194304, 4), (0,)),
    "sum_cached": ("sum", (256, 256), (1,)),
    "max_rows": ("max", (4096, 4096), (1,)),
    "var_cols": ("var", (4096, 4096), (0,)),
    "logsumexp_rows": ("logsumexp", (4096, 4096), (1,)),
}
MODELS = ("tiny", "cnn", "pinn", *MLPS, *GPTS, *CONVOLUTIONS)


def normal(*shape: int) -> Array:
    return RNG.standard_normal(shape, dtype=np.float32)


def weight(fan_in: int, *shape: int) -> Array:
    return normal(*shape) / np.float32(math.sqrt(fan_in))


def dense(*widths: int) -> list[Array]:
    pairs = pairwise(widths)
    return [p for i, o in pairs for p in (weight(i, i, o), np.zeros(o, np.float32))]


def problem(name: str) -> tuple[list[Array], list[Array]]:
    """The parameters and one batch of a model."""
    if name == "tiny":
        return dense(8, 32, 32, 1), [normal(16, 8), normal(16, 1)]
    if name in MLPS:
        rows, widths = MLPS[name]
        return dense(*widths), [normal(rows, widths[0]), RNG.integers(0, 10, rows)]
    if name in CONVOLUTIONS:
        images, layers = CONVOLUTIONS[name]
        convs, before = [], images[1]
        for channels, size, _, groups in layers:
            shape = (channels, before // groups, size, size)
            convs += [weight(math.prod(shape[1:]), *shape), np.zeros(channels, np.float32)]
            before = channels
        return convs + dense(before, 10), [normal(*images), RNG.integers(0, 10, images[0])]
    if name == "cnn":
        convs = [
            weight(9, 32, 1, 3, 3),
            np.zeros(32, np.float32),
            weight(288, 64, 32, 3, 3),
            np.zeros(64, np.float32),
        ]
        return convs + dense(3136, 128, 10), [normal(64, 1, 28, 28), RNG.integers(0, 10, 64)]
    if name == "pinn":
        return dense(2, 64, 64, 64, 1), [normal(1024, 1), normal(1024, 1)]
    gpt = GPTS[name]
    d, vocab, tokens = gpt["width"], gpt["vocab"], (gpt["batch"], gpt["context"])
    norm: list[Array] = [np.ones(d, np.float32), np.zeros(d, np.float32)]
    params = [0.02 * normal(vocab, d), 0.02 * normal(gpt["context"], d), *norm]
    for _ in range(gpt["layers"]):
        params += norm + dense(d, 3 * d) + dense(d, d) + norm + dense(d, 4 * d, d)
    return params, [RNG.integers(0, vocab, tokens), RNG.integers(0, vocab, tokens)]


class Torch:
    def __init__(self, compiled: bool, device: str = "cpu") -> None:
        import torch

        self.t, self.F, self.compiled = torch, torch.nn.functional, compiled
        self.tanh, self.relu, self.device = torch.tanh, torch.relu, device

    def linear(self, x: Array, w: Array, b: Array) -> Array:
        return self.F.linear(x, w.T, b)

    def gelu(self, x: Array) -> Array:
        return self.F.gelu(x, approximate="tanh")

    def norm(self, x: Array, g: Array, b: Array) -> Array:
        return self.F.layer_norm(x, g.shape, g, b)

    def join(self, a: Array, b: Array) -> Array:
        return self.t.cat([a, b], 1)

    def embed(self, table: Array, ids: Array) -> Array:
        return self.F.embedding(ids, table)

    def images(self, x: Array) -> Array:
        return x.contiguous(memory_format=self.t.channels_last)

    def conv(self, x: Array, w: Array, b: Array, stride: int, groups: int) -> Array:
        return self.F.conv2d(x, w, b, stride, w.shape[-1] // 2, groups=groups)

    def mean_of_positions(self, x: Array) -> Array:
        return x.mean((2, 3))

    def conv_pool(self, x: Array, w: Array, b: Array) -> Array:
        return self.F.max_pool2d(self.F.conv2d(x, w, b, padding=1).relu(), 2)

    def xent(self, z: Array, y: Array) -> Array:
        return self.F.cross_entropy(z.reshape(-1, z.shape[-1]), y.reshape(-1))

    def grad(self, f: Function, argnum: int) -> Any:
        return self.t.func.grad(lambda *a: f(*a).sum(), argnum)

    def attend(self, q: Array, k: Array, v: Array) -> Array:
        q, k, v = (a.transpose(1, 2) for a in (q, k, v))
        return self.F.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2)

    def residual(self, u: Function, x: Array, t: Array) -> Array:
        if self.compiled:
            return burgers(self, u, x, t)
        x, t = x.detach().requires_grad_(), t.detach().requires_grad_()
        value = u(x, t)
        u_x, u_t = self.t.autograd.grad(value.sum(), (x, t), create_graph=True)
        (u_xx,) = self.t.autograd.grad(u_x.sum(), x, create_graph=True)
        return u_t + value * u_x - 0.01 * u_xx

    def training_step(self, name: str) -> Run:
        params, batch = problem(name)
        params = [self.t.tensor(p, requires_grad=True, device=self.device) for p in params]
        batch = [self.t.tensor(b, device=self.device) for b in batch]
        adam = self.t.optim.Adam(params, 1e-3, fused=True, capturable=self.device != "cpu")
        objective = self.prepare(lambda: loss(self, name, params, *batch))

        def step() -> None:
            adam.zero_grad()
            objective().backward()
            adam.step()

        return step

    def reduction(self, op: str, data: Array, axes: Sequence[int]) -> Run:
        x, t = self.t.tensor(data, device=self.device), self.t
        functions: dict[str, Function] = {
            "sum": lambda a: t.sum(a, axes),
            "max": lambda a: t.amax(a, axes),
            "var": lambda a: t.var(a, axes, correction=0),
            "logsumexp": lambda a: t.logsumexp(a, axes),
        }
        f = self.prepare(functions[op])
        return lambda: f(x)

    def prepare(self, f: Function) -> Function:
        if not self.compiled:
            return f
        self.t.compiler.reset()
        compiled: Function = self.t.compile(f, dynamic=False)
        return compiled


class Jax:
    def __init__(self) -> None:
        import jax

        self.jax, self.np = jax, jax.numpy
        self.tanh, self.relu, self.gelu = jax.numpy.tanh, jax.nn.relu, jax.nn.gelu

    def linear(self, x: Array, w: Array, b: Array) -> Array:
        return x @ w + b

    def norm(self, x: Array, g: Array, b: Array) -> Array:
        return self.jax.nn.standardize(x, -1) * g + b

    def join(self, a: Array, b: Array) -> Array:
        return self.np.concatenate([a, b], 1)

    def embed(self, table: Array, ids: Array) -> Array:
        return table[ids]

    def images(self, x: Array) -> Array:
        return x.transpose(0, 2, 3, 1)

    def grad(self, f: Function, argnum: int) -> Any:
        return self.jax.grad(lambda *a: f(*a).sum(), argnum)

    def attend(self, q: Array, k: Array, v: Array) -> Array:
        return self.jax.nn.dot_product_attention(q, k, v, is_causal=True)

    def residual(self, u: Function, x: Array, t: Array) -> Array:
        return burgers(self, u, x, t)

    def conv(self, x: Array, w: Array, b: Array, stride: int, groups: int) -> Array:
        return b + self.jax.lax.conv_general_dilated(
            x,
            w,
            (stride, stride),
            [(w.shape[-1] // 2,) * 2] * 2,
            dimension_numbers=("NHWC", "OIHW", "NHWC"),
            feature_group_count=groups,
        )

    def mean_of_positions(self, x: Array) -> Array:
        return x.mean((1, 2))

    def conv_pool(self, x: Array, w: Array, b: Array) -> Array:
        y = self.relu(self.conv(x, w, b, 1, 1))
        n, h, width, c = y.shape
        return y.reshape(n, h // 2, 2, width // 2, 2, c).max((2, 4))

    def xent(self, z: Array, y: Array) -> Array:
        return -self.np.take_along_axis(self.jax.nn.log_softmax(z), y[..., None], -1).mean()

    def training_step(self, name: str) -> Run:
        return self.adam_step(lambda p, *batch: loss(self, name, p, *batch), *problem(name))

    def adam_step(self, objective: Function, params: list[Array], batch: list[Array]) -> Run:
        params, batch = self.jax.tree.map(self.np.asarray, (params, batch))

        def zeros() -> list[Array]:
            return [self.np.zeros_like(p) for p in params]

        state = [(params, zeros(), zeros(), self.np.float32(0))]

        def update(carry: Any, batch: Any) -> Any:
            ps, ms, vs, t = carry
            gs = self.jax.grad(objective)(ps, *batch)
            ms = [0.9 * m + 0.1 * g for m, g in zip(ms, gs, strict=True)]
            vs = [0.999 * v + 0.001 * g * g for v, g in zip(vs, gs, strict=True)]
            c1, c2 = 1 - 0.9 ** (t + 1), 1 - 0.999 ** (t + 1)
            ps = [
                p - 1e-3 * (m / c1) / (self.np.sqrt(v / c2) + 1e-8)
                for p, m, v in zip(ps, ms, vs, strict=True)
            ]
            return ps, ms, vs, t + 1

        compiled = self.jax.jit(update, donate_argnums=0)

        def step() -> None:
            state[0] = compiled(state[0], batch)
            state[0][3].block_until_ready()

        return step

    def reduction(self, op: str, data: Array, axes: Sequence[int]) -> Run:
        f = self.jax.nn.logsumexp if op == "logsumexp" else getattr(self.np, op)
        x, run = self.np.asarray(data), self.jax.jit(lambda a: f(a, axes))
        return lambda: run(x).block_until_ready()


def stack(lib: Torch | Jax, params: Sequence[Array], x: Array, activation: Function) -> Array:
    for w, b in zip(params[:-2:2], params[1:-2:2], strict=True):
        x = activation(lib.linear(x, w, b))
    return lib.linear(x, *params[-2:])


def burgers(lib: Torch | Jax, u: Function, x: Array, t: Array) -> Array:
    u_x = lib.grad(u, 0)
    return lib.grad(u, 1)(x, t) + u(x, t) * u_x(x, t) - 0.01 * lib.grad(u_x, 0)(x, t)


def loss(lib: Torch | Jax, name: str, p: Sequence[Array], x: Array, y: Array) -> Array:
    if name == "tiny":
        return ((stack(lib, p, x, lib.tanh) - y) ** 2).mean()
    if name in MLPS:
        return lib.xent(stack(lib, p, x, lib.relu), y)
    if name in CONVOLUTIONS:
        h = lib.images(x)
        for i, (_, _, stride, groups) in enumerate(CONVOLUTIONS[name][1]):
            h = lib.relu(lib.conv(h, p[2 * i], p[2 * i + 1], stride, groups))
        return lib.xent(lib.linear(lib.mean_of_positions(h), *p[-2:]), y)
    if name == "cnn":
        h = lib.conv_pool(lib.conv_pool(lib.images(x), *p[:2]), *p[2:4])
        return lib.xent(stack(lib, p[4:], h.reshape(h.shape[0], -1), lib.relu), y)
    if name == "pinn":
        return (
            lib.residual(lambda a, b: stack(lib, p, lib.join(a, b), lib.tanh), x, y) ** 2
        ).mean()
    h = lib.embed(p[0], x) + p[1]
    for i in range(4, len(p), 12):
        qkv = lib.linear(lib.norm(h, *p[i : i + 2]), *p[i + 2 : i + 4]).reshape(
            *x.shape, 3, GPTS[name]["heads"], -1
        )
        mixed = lib.attend(qkv[:, :, 0], qkv[:, :, 1], qkv[:, :, 2]).reshape(h.shape)
        h = h + lib.linear(mixed, *p[i + 4 : i + 6])
        h = h + stack(lib, p[i + 8 : i + 12], lib.norm(h, *p[i + 6 : i + 8]), lib.gelu)
    return lib.xent(lib.norm(h, *p[2:4]) @ p[0].T, y)


def measure(run: Run, seconds: float) -> dict[str, float]:
    def once() -> float:
        start = time.perf_counter()
        run()
        return time.perf_counter() - start

    first = once()
    for _ in range(5):
        run()
    times: list[float] = []
    end = time.perf_counter() + seconds
    while time.perf_counter() < end or len(times) < 10:
        times.append(once())
    return {
        "first_ms": round(first * 1e3, 2),
        "median_us": round(statistics.median(times) * 1e6, 1),
    }
