"""The harness takes the gradient of each result too, so these go one order further."""

import torch
import torch.nn.functional as F
from harness import Case, generator
from torch.autograd import functional

# Each of two matrices, (m, n) and (n, n). derivative_ops.cpp has the same.
FUNCTIONS = {
    "layer": lambda a, b: (a @ b).tanh(),
    "softmax": lambda a, b: (a @ b).softmax(-1) * a,
    "statistics": lambda a, b: a.logsumexp(0) * b.prod(1) + b.var(0, correction=0),
    "scalar": lambda a, b: (F.gelu(a @ b) / (1 + a.square())).mean(),
    "indexing": lambda a, b: torch.cat([a, b.T]).flip(0).cumsum(0)[::2].sin(),
}


def derivative(name, function, xs, tangents, block):
    if name == "jvp":
        return functional.jvp(function, xs, tangents, create_graph=True)[1]
    if name == "jacobian":
        return functional.jacobian(function, xs, create_graph=True)[block[0]]

    def scalar(a, b):
        return function(a, b).sin().sum()

    if name == "hvp":
        return functional.hvp(scalar, xs, tangents, create_graph=True)[1][block[0]]
    return functional.hessian(scalar, xs, create_graph=True)[block[0]][block[1]]


@generator("jvp", "jacobian", "hessian", "hvp")
def derivatives(draw, name):
    draw.special = False
    m, n, dtype = draw.integer(1, 3), draw.integer(1, 3), draw.choice(("f32", "f64"))
    shapes = [[m, n], [n, n]] * (2 if name in ("jvp", "hvp") else 1)
    function = draw.choice(list(FUNCTIONS))
    block = [draw.integer(0, 1), draw.integer(0, 1)]

    def reference(*inputs):
        result = derivative(name, FUNCTIONS[function], inputs[:2], inputs[2:], block)
        # A block may not depend on some input, whose gradient is then 0.
        return result + 0 * sum(x.sum() for x in inputs)

    settings = {"function": function, "block": block, "mode": draw.integer(0, 2), "m": m, "n": n}
    return Case([draw.tensor(s, (dtype,), -1, 1) for s in shapes], settings, None, reference)
