import numpy as np
import torch
import torch.nn.functional as F
from harness import ALL, DTYPES, FLOATS, NUMBERS, Case, generator

IN_NUMPY = "exp expm1 log log1p sqrt sin cos tanh floor ceil abs sign square negative".split()
IN_TORCH = {
    "rsqrt": torch.rsqrt,
    "erf": torch.erf,
    "relu": F.relu,
    "leaky_relu": F.leaky_relu,
    "sigmoid": torch.sigmoid,
    "softplus": F.softplus,
    # Clamped, because PyTorch gives NaN at -inf and Weft the limit, 0.
    "silu": lambda x: F.silu(x.clamp(min=-1000)),
    # Written out, because PyTorch's vector kernel gives NaN at infinity.
    "gelu": lambda x: x.clamp(min=-1000) * torch.special.ndtr(x),
    "gelu_tanh": lambda x: F.gelu(x.clamp(min=-1000), approximate="tanh"),
}


@generator(*IN_NUMPY, *IN_TORCH)
def unary(draw, name):
    dtypes = NUMBERS if name in ("abs", "sign", "square", "negative") else FLOATS
    low = 0.1 if name in ("log", "log1p", "sqrt", "rsqrt") and not draw.special else -4
    x = draw.tensor(draw.shape(), dtypes, low, 4)
    if name in IN_TORCH:
        return Case([x], {}, None, IN_TORCH[name])
    return Case([x], {}, getattr(np, name), getattr(torch, name))


@generator("isnan", "isinf", "isfinite")
def classification(draw, name):
    return Case([draw.tensor(draw.shape(), FLOATS)], {}, getattr(np, name), dtype="boolean")


def pair(draw, dtypes, low=-2.0):
    shape = draw.shape()
    a = draw.tensor(draw.broadcastable(shape) if draw.chance(0.3) else shape, dtypes, low)
    return [a, draw.tensor(draw.broadcastable(shape), a.dtype, low)]


@generator("add", "subtract", "multiply", "minimum", "maximum")
def arithmetic(draw, name):
    return Case(pair(draw, NUMBERS), {}, getattr(np, name), getattr(torch, name))


@generator("divide", "remainder")
def division(draw, name):
    def numpy(a, b):
        if a.dtype.kind == "f":
            return getattr(np, name)(a, b)
        if np.broadcast(a, b).size > 0 and (b == 0).any():
            raise ValueError("integer division by zero")
        return a // b if name == "divide" else a % b

    return Case(
        pair(draw, NUMBERS, 0.3 if draw.chance(0.5) else -2), {}, numpy, getattr(torch, name)
    )


@generator("power")
def power(draw, _):
    return Case(pair(draw, FLOATS, -2 if draw.special else 0.2), {}, np.power, torch.pow)


@generator("equal", "not_equal", "less", "less_equal", "greater", "greater_equal")
def comparison(draw, name):
    return Case(pair(draw, ALL), {}, getattr(np, name), dtype="boolean")


@generator("where")
def where(draw, _):
    a, b = pair(draw, ALL)
    condition = draw.tensor(draw.broadcastable(list(a.shape)), ("boolean",))
    dtype = next(name for name, dtype in DTYPES.items() if dtype == a.dtype)
    return Case([condition, a, b], {}, np.where, torch.where, dtype)


@generator("clip")
def clip(draw, _):
    low, high = draw.integer(0, 1), draw.integer(2, 3)
    x = draw.tensor(draw.shape(), NUMBERS, -1, 4)
    settings = {"low": low, "high": high}
    return Case([x], settings, lambda a: a.clip(low, high), lambda a: a.clamp(low, high))


@generator("cast")
def cast(draw, _):
    dtype = draw.choice(ALL)
    # NumPy leaves floats that an integer type cannot hold undefined.
    draw.special = draw.special and dtype in (*FLOATS, "boolean")
    x = draw.tensor(draw.shape(), ALL, 0 if dtype == "u8" else -200, 200)
    return Case([x], {"dtype": dtype}, lambda a: a, lambda a: a + 0, dtype)
