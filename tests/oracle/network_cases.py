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
