import numpy as np
import torch
import torch.nn.functional as F
from harness import FLOATS, NUMBERS, Case, generator


@generator("matmul")
def matmul(draw, _):
    m, k, n = (draw.choice((0, 1, 1, 2, 5, 7, 16, 33, 33, 70, 300)) for _ in range(3))
    batch = draw.shape(most=6)[:2]
    a = [k] if draw.chance(0.1) else [*draw.broadcastable(batch), m, k]
    b = [k] if draw.chance(0.1) else [*draw.broadcastable(batch), k, n]
    left = draw.tensor(a, NUMBERS)
    return Case([left, draw.tensor(b, left.dtype)], {}, np.matmul, torch.matmul)


@generator("softmax", "log_softmax")
def softmax(draw, name):
    x = draw.tensor(draw.shape(1), FLOATS, -10, 10)
    axis = draw.axis(x.dim())
    return Case([x], {"axis": axis}, None, lambda a: getattr(a, name)(axis))


@generator("cross_entropy")
def cross_entropy(draw, _):
    draw.special = False
    shape = draw.shape(1, empty=False)
    labels = draw.indices(shape[:-1], 0, shape[-1] - 1)
    ignored = 0 if draw.chance(0.5) and labels.any() else -100
    smoothing = draw.choice((0.0, 0.0, 0.3))

    def loss(logits, targets):
        rows, classes = logits.reshape(-1, shape[-1]), targets.flatten().long()
        return F.cross_entropy(rows, classes, ignore_index=ignored, label_smoothing=smoothing)

    settings = {"ignore_index": ignored, "smoothing": smoothing}
    return Case([draw.tensor(shape, FLOATS, -5, 5), labels], settings, None, loss)


@generator("group_norm")
def group_norm(draw, _):
    draw.special = False
    groups = draw.integer(1, 3)
    channels = groups * draw.integer(1, 4)
    x = draw.tensor([draw.integer(1, 3), channels, *draw.shape(empty=False, most=40), 5], FLOATS)
    inputs = [x, *(draw.tensor([channels], x.dtype) for _ in range(2))]
    return Case(inputs, {"groups": groups}, None, lambda a, *both: F.group_norm(a, groups, *both))


@generator("rope")
def rope(draw, _):
    draw.special = False
    rows, pairs = draw.shape(1, empty=False, most=200), draw.choice((1, 4, 32))
    base, interleaved = draw.choice((100.0, 1e4)), draw.chance(0.5)

    def turned(x, positions):
        angles = positions[..., None] * base ** (-torch.arange(pairs).double() / pairs)
        axis = -1 if interleaved else -2
        parts = x.unflatten(-1, (pairs, 2) if interleaved else (2, pairs)).unbind(axis)
        product = torch.complex(*parts) * torch.exp(1j * angles)
        return torch.stack([product.real, product.imag], axis).flatten(-2)

    inputs = [
        draw.tensor([*rows, 2 * pairs], FLOATS),
        draw.indices(draw.broadcastable(rows), 0, 999),
    ]
    return Case(inputs, {"base": base, "interleaved": interleaved}, None, turned)


@generator("grouped_attention")
def grouped_attention(draw, _):
    draw.special = False
    batch, heads, width = draw.integer(1, 2), draw.integer(1, 3), draw.choice((4, 16))
    q = [batch, heads * draw.integer(1, 3), draw.choice((1, 5, 70)), width]
    k = [batch, heads, draw.choice((1, 9, 70)), width]
    queries = draw.tensor(q, FLOATS)
    inputs = [queries, *(draw.tensor(k, queries.dtype) for _ in range(2))]

    def attended(*three):
        return F.scaled_dot_product_attention(*three, enable_gqa=True)

    return Case(inputs, {"q": q, "k": k}, None, attended)
