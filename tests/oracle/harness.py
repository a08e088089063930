"""Draws random inputs, runs a case in Weft, and compares it with NumPy, PyTorch or JAX."""

import json
import subprocess
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch

DTYPES = {
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "f32": torch.float32,
    "f64": torch.float64,
    "i32": torch.int32,
    "i64": torch.int64,
    "u8": torch.uint8,
    "boolean": torch.bool,
}
NAMES = {dtype: name for name, dtype in DTYPES.items()}
FLOATS = ("f16", "bf16", "f32", "f32", "f64", "f64")
NUMBERS = (*FLOATS, "i32", "i64", "u8")
ALL = (*NUMBERS, "boolean")
# Relative to the element and to the largest finite one: a few roundings of each dtype.
TOLERANCE = {"f16": 2e-3, "bf16": 1.6e-2, "f32": 1e-5, "f64": 1e-12}
GENERATORS = {}


def generator(*names):
    """Registers a function of (draw, name) that makes a Case or a Script, for each of these ops."""

    def register(function):
        GENERATORS.update(dict.fromkeys(names, function))
        return function

    return register


@dataclass
class Case:
    """Both references see floats as f64. Values are NumPy's if it has the op, else PyTorch's.

    Gradients are PyTorch's. `dtype` is the result's, if not that of the first input.
    """

    inputs: list
    settings: dict
    numpy: Callable | None = None
    torch: Callable | None = None
    dtype: str | None = None


@dataclass
class Script:
    """A run of the driver's script `name`, whose variables start from `state`.

    `expected` has what it must return, in f64, under a description of each. `tolerance` is for a
    method whose own error exceeds the dtype's.
    """

    name: str
    settings: dict
    state: dict
    feeds: list
    expected: dict
    tolerance: float | None = None


class Draw:
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.special = self.chance(0.2)

    def chance(self, probability):
        return bool(self.rng.random() < probability)

    def integer(self, low, high):
        return int(self.rng.integers(low, high + 1))

    def choice(self, options):
        return options[self.integer(0, len(options) - 1)]

    def axis(self, rank):
        return self.integer(-rank, rank - 1)

    def shape(self, least_rank=0, empty=True, most=20000):
        rank = self.choice([r for r in (0, 1, 1, 2, 2, 2, 3, 3, 4, 5, 8) if r >= least_rank])
        lengths = (1, 2, 3) if rank > 5 else (1, 1, 2, 3, 4, 5, 8, 17, 33, 130, 1500)
        while True:
            shape = [self.choice(lengths) for _ in range(rank)]
            if np.prod(shape) <= most:
                break
        if empty and rank > 0 and self.chance(0.05):
            shape[self.axis(rank)] = 0
        return shape

    def broadcastable(self, shape):
        return [1 if self.chance(0.3) else n for n in shape[self.integer(0, len(shape)) :]]

    def indices(self, shape, low, high):
        values = torch.from_numpy(np.asarray(self.rng.integers(low, high + 1, shape)))
        return values.to(self.choice((torch.int32, torch.int64)))

    def tensor(self, shape, dtypes=ALL, low=-2.0, high=2.0):
        dtype = dtypes if isinstance(dtypes, torch.dtype) else DTYPES[self.choice(dtypes)]
        if not dtype.is_floating_point:
            bounds = {torch.bool: (0, 1), torch.uint8: (0, 255)}.get(dtype, (-9, 9))
            return self.indices(shape, *bounds).to(dtype)
        values = np.asarray(self.rng.uniform(low, high, shape))
        if self.special and values.size > 0:
            for _ in range(self.integer(1, 3)):
                special = self.choice((np.nan, np.inf, -np.inf, 0.0, -0.0))
                values.flat[self.integer(0, values.size - 1)] = special
        return torch.from_numpy(values).to(dtype)


def encode(tensor):
    flat = torch.empty(tensor.numel(), dtype=tensor.dtype).copy_(tensor.flatten())
    data = flat.view(torch.uint8).numpy().tobytes().hex()
    return {"shape": list(tensor.shape), "dtype": NAMES[tensor.dtype], "data": data}


def decode(record):
    dtype, data = DTYPES[record["dtype"]], bytearray.fromhex(record["data"])
    flat = torch.frombuffer(data, dtype=dtype) if data else torch.empty(0, dtype=dtype)
    return flat.reshape(record["shape"])


def as_view(draw, tensor):
    """The tensor stored in another layout, with the views that lead back to it."""
    views = []
    if tensor.dim() > 0 and draw.chance(0.2):
        axis = draw.axis(tensor.dim())
        tensor = tensor.repeat_interleave(2, axis).flip(axis)
        stop = -tensor.shape[axis] - 1
        views.append({"op": "slice", "axis": axis, "start": -1, "stop": stop, "step": -2})
    if draw.chance(0.3):
        order = draw.rng.permutation(tensor.dim())
        tensor = tensor.permute(order.tolist())
        views.insert(0, {"op": "transpose", "order": np.argsort(order).tolist()})
    return {**encode(tensor), "views": views}


def difference(actual, expected, dtype, tolerance):
    """None if they agree, else what differs."""
    if NAMES[actual.dtype] != dtype or actual.shape != expected.shape:
        return f"{NAMES[actual.dtype]} {list(actual.shape)}, not {dtype} {list(expected.shape)}"
    expected = expected.to(actual.dtype)
    agree = actual == expected
    if actual.is_floating_point() and actual.numel() > 0:
        actual, expected = actual.double(), expected.double()
        scale = max(1.0, float(expected.nan_to_num(0, 0, 0).abs().max()))
        agree = torch.isclose(actual, expected, tolerance, tolerance * scale, equal_nan=True)
    if agree.all():
        return None
    at = tuple((~agree).nonzero()[0].tolist())
    return f"at {at}: {actual[at].item()}, not {expected[at].item()}"


class Driver:
    def __init__(self, program):
        pipe = subprocess.PIPE
        self.process = subprocess.Popen([program], stdin=pipe, stdout=pipe, text=True)
        self.gradient_cases = self.error_cases = 0

    def ask(self, request):
        print(json.dumps(request), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def check(self, name, draw):
        """None if Weft agrees on the case, else a description."""
        case = GENERATORS[name](draw, name)
        options = {key: draw.chance(0.8) for key in ("lazy_reshape", "reuse_buffers", "fuse")}
        if isinstance(case, Script):
            return self.check_script(case, options)
        return self.check_op(name, case, options, draw)

    def check_script(self, script, options):
        dtype = NAMES[script.feeds[0].dtype]
        about = f"{script.settings} in {dtype}"
        reply = self.ask(
            {
                "script": script.name,
                "settings": script.settings,
                "state": {name: encode(value) for name, value in script.state.items()},
                "feeds": [encode(feed) for feed in script.feeds],
                "options": options,
            }
        )
        if "error" in reply:
            return f"{about}: {reply['error']}"
        tolerance = script.tolerance or TOLERANCE[dtype]
        for result, (what, expected) in zip(reply["results"], script.expected.items(), strict=True):
            if found := difference(decode(result), expected.detach(), dtype, tolerance):
                return f"{about}: {what} {found}"
        return None

    def check_op(self, name, case, options, draw):
        wide = [x.double() if x.is_floating_point() else x for x in case.inputs]
        request = {
            "call": {"op": name, **case.settings},
            "inputs": [as_view(draw, x) for x in case.inputs],
            "options": options,
            "dynamic": draw.chance(0.3),
        }
        inputs = [(NAMES[x.dtype], list(x.shape)) for x in case.inputs]
        about = f"{request['call']} on {inputs}"
        try:
            if case.numpy:
                expected = torch.from_numpy(np.array(case.numpy(*(x.numpy() for x in wide))))
            else:
                expected = case.torch(*wide)
        except (ValueError, IndexError) as error:
            self.error_cases += 1
            return None if "error" in self.ask(request) else f"{about}: no error, unlike: {error}"

        dtype = case.dtype or NAMES[case.inputs[0].dtype]
        wanted = [(expected, dtype)]
        floats = [i for i, x in enumerate(wide) if x.is_floating_point()]
        # At infinities and NaN, Weft's gradients differ from PyTorch's on purpose.
        if case.torch and floats and dtype in FLOATS and not draw.special and expected.numel() > 0:
            cotangent = draw.tensor(list(expected.shape), (dtype,), -1, 1)
            leaves = [wide[i].requires_grad_() for i in floats]
            value = case.torch(*wide).reshape(expected.shape)
            grads = torch.autograd.grad(value, leaves, cotangent.double())
            if all(grad.isfinite().all() for grad in grads):
                request["cotangent"] = encode(cotangent)
                wanted += [(g, inputs[i][0]) for g, i in zip(grads, floats, strict=True)]
                self.gradient_cases += 1
        reply = self.ask(request)
        if "error" in reply:
            return f"{about}: {reply['error']}"
        tolerance = max(TOLERANCE.get(name, 0) for name in (dtype, *(name for name, _ in inputs)))
        for index, (result, reference) in enumerate(zip(reply["results"], wanted, strict=True)):
            if found := difference(decode(result), *reference, tolerance):
                return f"{about}: {f'gradient {index - 1}' if index else 'value'} {found}"
        return None
