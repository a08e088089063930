import numpy as np
import torch
from harness import ALL, FLOATS, NAMES, Case, generator


def along(function, axes, keepdims):
    """Applies a function of the last axis to these axes, because PyTorch takes () for all."""

    def reduce(x):
        listed = sorted(axis % x.dim() for axis in axes)
        kept = [axis for axis in range(x.dim()) if axis not in listed]
        count = int(np.prod([x.shape[axis] for axis in listed]))
        result = function(x.permute(kept + listed).reshape([x.shape[a] for a in kept] + [count]))
        ones = [1 if axis in listed else n for axis, n in enumerate(x.shape)]
        return result.reshape(ones) if keepdims else result

    return reduce


class Reduction:
    def __init__(self, draw, dtypes, low=-2.0, high=2.0):
        self.x = draw.tensor(draw.shape(), dtypes, low, high)
        rank = self.x.dim()
        chosen = draw.rng.permutation(rank)[: draw.integer(0, rank)].tolist()
        listed = None if draw.chance(0.2) else [a - rank * draw.integer(0, 1) for a in chosen]
        self.axes = tuple(range(rank) if listed is None else listed)
        self.keepdims = draw.chance(0.5)
        self.settings = {"axes": listed, "keepdims": self.keepdims, "fed_axes": draw.chance(0.3)}

    def case(self, numpy, last_axis, otherwise=None, **settings):
        def value(a):
            return numpy(a, axis=self.axes, keepdims=self.keepdims)

        dtype = None if self.x.is_floating_point() else otherwise
        nonempty = last_axis and (self.x.numel() > 0 or not numpy)
        function = along(last_axis, self.axes, self.keepdims) if nonempty else None
        return Case([self.x], self.settings | settings, numpy and value, function, dtype)


@generator("reduce_sum", "reduce_prod")
def total(draw, name):
    short = name.removeprefix("reduce_")
    bounds = (0.97, 1.03) if short == "prod" else (-1, 2)
    reduction = Reduction(draw, ALL, *bounds)
    settings = {"initial": 3} if draw.chance(0.3) else {}
    extra = settings.get("initial", int(short == "prod"))

    def numpy(a, **how):
        return getattr(np, short)(
            a if a.dtype.kind == "f" else a.astype(np.int64), **how, **settings
        )

    def last_axis(a):
        return a.sum(-1) + extra if short == "sum" else a.prod(-1) * extra

    return reduction.case(numpy, last_axis, "i64", **settings)


@generator("reduce_max", "reduce_min")
def extreme(draw, name):
    short = name.removeprefix("reduce_")
    settings = {"initial": 1} if draw.chance(0.3) else {}

    def last_axis(a):
        value = getattr(a, f"a{short}")(-1)
        return getattr(torch, f"{short}imum")(value, torch.tensor(1.0)) if settings else value

    def numpy(a, **how):
        return getattr(np, short)(a, **how, **settings)

    return Reduction(draw, ALL).case(numpy, last_axis, **settings)


@generator("reduce_any", "reduce_all")
def truth(draw, name):
    case = Reduction(draw, ALL).case(getattr(np, name.removeprefix("reduce_")), None)
    case.dtype = "boolean"
    return case


@generator("reduce_mean")
def mean(draw, _):
    return Reduction(draw, ALL).case(np.mean, lambda a: a.mean(-1), "f64")


@generator("reduce_var", "reduce_std")
def spread(draw, name):
    short, ddof = name.removeprefix("reduce_"), draw.integer(0, 2)
    offset = draw.choice((0, 0, 1000))
    reduction = Reduction(draw, ALL, offset - 2, offset + 2)
    count = np.prod([reduction.x.shape[axis] for axis in reduction.axes])

    def numpy(a, **how):
        # Without degrees of freedom NumPy gives inf or NaN, and Weft always NaN.
        return getattr(np, short)(a, ddof=ddof, **how) * (1 if count > ddof else np.nan)

    def last_axis(a):
        return getattr(a, short)(-1, correction=ddof)

    return reduction.case(numpy, last_axis if count > ddof else None, "f64", ddof=ddof)


@generator("reduce_norm")
def norm(draw, _):
    order = draw.choice((1, 2, 2, 3, 0.5, np.inf))

    def last_axis(a):
        empty = a.shape[-1] == 0
        return a.sum(-1) if empty else torch.linalg.vector_norm(a, order, -1)

    return Reduction(draw, FLOATS).case(None, last_axis, ord=str(order))


@generator("reduce_logsumexp")
def logsumexp(draw, _):
    return Reduction(draw, FLOATS, -20, 20).case(None, lambda a: a.logsumexp(-1))


@generator("argmax", "argmin")
def position(draw, name):
    reduction = Reduction(draw, ALL)

    def last_axis(a):
        return torch.from_numpy(np.asarray(getattr(np, name)(a.numpy(), -1)))

    function = along(last_axis, reduction.axes, reduction.keepdims)
    return Case([reduction.x], reduction.settings, None, function, "i64")


@generator("cumsum", "cumprod")
def running(draw, name):
    x = draw.tensor(draw.shape(1), ALL, *((0.97, 1.03) if name == "cumprod" else (-2, 2)))
    axis = draw.axis(x.dim())
    dtype = NAMES[x.dtype] if x.is_floating_point() else "i64"

    def numpy(a):
        return getattr(np, name)(a if a.dtype.kind == "f" else a.astype(np.int64), axis)

    return Case([x], {"axis": axis}, numpy, lambda a: getattr(a, name)(axis), dtype)
