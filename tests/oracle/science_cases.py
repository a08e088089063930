import numpy as np
import scipy.special
import torch
from elementwise_cases import pair
from harness import FLOATS, NUMBERS, Case, generator

WIDE = ("f32", "f64")
DOMAINS = {
    **dict.fromkeys("tan asin acos atanh erfinv".split(), (-0.95, 0.95)),
    **dict.fromkeys("atan sinh cosh asinh round erfc".split(), (-4, 4)),
    **dict.fromkeys("acosh log2".split(), (1.1, 9)),
}


@generator(*DOMAINS)
def function(draw, name):
    return Case([draw.tensor(draw.shape(), FLOATS, *DOMAINS[name])], {}, None, getattr(torch, name))


class Polygamma(torch.autograd.Function):
    """SciPy's, since PyTorch's first derivative of digamma has only ten digits."""

    @staticmethod
    def forward(context, n, x):
        context.n, context.x = n, x
        values = x.detach().numpy()
        value = scipy.special.gammaln(values) if n < 0 else scipy.special.polygamma(n, values)
        return torch.from_numpy(np.asarray(value))

    @staticmethod
    def backward(context, gradient):
        return None, gradient * Polygamma.apply(context.n + 1, context.x)


@generator("lgamma", "digamma", "polygamma")
def gamma(draw, name):
    draw.special = False
    n = {"lgamma": -1, "digamma": 0}.get(name, draw.integer(1, 3))
    x = draw.tensor(draw.shape(), FLOATS, 0.4, 9)
    return Case([x], {"n": n}, None, lambda a: Polygamma.apply(n, a))


@generator("atan2", "hypot", "logaddexp")
def of_two(draw, name):
    return Case(pair(draw, FLOATS), {}, getattr(np, name), getattr(torch, name))


@generator("sort", "argsort", "topk")
def order(draw, name):
    x = draw.tensor(draw.shape(1), NUMBERS)
    axis, descending = draw.axis(x.dim()), draw.chance(0.5)
    k = draw.integer(0, x.shape[axis] + 1) if name == "topk" else x.shape[axis]

    def reference(a):
        if k > a.shape[axis]:
            raise ValueError("k is past the length")
        both = a.sort(dim=axis, descending=descending, stable=True)
        return both.indices if name == "argsort" else both.values.narrow(axis, 0, k)

    settings = {"axis": axis, "descending": descending, "k": k}
    return Case([x], settings, None, reference, "i64" if name == "argsort" else None)


@generator("searchsorted")
def searchsorted(draw, _):
    entries = draw.tensor([draw.choice((0, 1, 7, 300))], NUMBERS).sort().values
    side = draw.choice(("left", "right"))
    inputs = [entries, draw.tensor(draw.shape(), entries.dtype)]
    return Case(
        inputs, {"right": side == "right"}, lambda a, b: a.searchsorted(b, side), None, "i64"
    )


@generator("select", "diagonal", "roll", "eye")
def picking(draw, name):
    x = draw.tensor(draw.shape(2, most=300))
    axis, number = draw.axis(x.dim()), draw.integer(-4, 4)
    settings = {"axis": axis, "index": number, "offset": number, "shift": number}
    if name == "eye":
        return Case([x], {}, lambda a: np.eye(len(a)))
    references = {
        "select": lambda a: a.select(axis, number),
        "diagonal": lambda a: a.diagonal(number, -2, -1),
        "roll": lambda a: a.roll(number, axis),
    }
    return Case([x], settings, None, references[name])


def end_to_end(*results):
    return torch.cat([result.flatten() for result in results])


def with_spectrum(draw, rows, cols, symmetric=False):
    """Matrices whose singular values lie well apart, so that their vectors are well defined."""
    draw.special = False
    batch, k = draw.shape(most=6, empty=False)[:2], min(rows, cols)
    left, right = (torch.linalg.qr(draw.tensor([*batch, n, k], ("f64",))).Q for n in (rows, cols))
    a = left * torch.linspace(1, 3, k) @ (left if symmetric else right).mT
    return ((a + a.mT) / 2 if symmetric else a).to(draw.tensor([], WIDE).dtype)


def side(draw):
    return draw.choice((1, 2, 3, 5, 8, 17))


@generator("cholesky", "eigh", "inv", "slogdet")
def of_a_square(draw, name):
    def eigh(a):
        values, vectors = torch.linalg.eigh(a)
        return end_to_end(values, vectors.abs())

    references = {"eigh": eigh, "slogdet": lambda a: end_to_end(*a.slogdet())}
    n = side(draw)
    a = with_spectrum(draw, n, n, name in ("cholesky", "eigh"))
    return Case([a], {}, None, references.get(name, getattr(torch.linalg, name)))


@generator("qr", "svd")
def of_any_matrix(draw, name):
    def reference(a):
        if name == "qr":
            return end_to_end(*torch.linalg.qr(a))
        return end_to_end(*(part.abs() for part in torch.linalg.svd(a, full_matrices=False)))

    return Case([with_spectrum(draw, side(draw), side(draw))], {}, None, reference)


@generator("solve", "solve_triangular")
def solve(draw, name):
    n, lower = side(draw), draw.chance(0.5)
    a = with_spectrum(draw, n, n, name == "solve_triangular")
    b = draw.tensor([*draw.broadcastable(list(a.shape[:-2])), n, draw.choice((1, 4, 200))], a.dtype)

    def reference(matrices, right):
        if name == "solve_triangular":
            return torch.linalg.solve_triangular(matrices, right, upper=not lower)
        return matrices.inverse() @ right

    return Case([a, b], {"lower": lower}, None, reference)
