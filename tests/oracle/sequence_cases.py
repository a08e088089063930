import numpy as np
import torch
import torch.nn.functional as F
from harness import ALL, FLOATS, NAMES, Case, generator

EPS = 0.01


@generator("layer_norm", "rms_norm")
def last_axes_norm(draw, name):
    draw.special = False
    x = draw.tensor(draw.shape(1, empty=False), FLOATS)
    shape = list(x.shape[draw.axis(x.dim()) :])
    parameters = [draw.tensor(shape, x.dtype) for _ in range(2 if name == "layer_norm" else 1)]
    function = getattr(F, name)
    return Case([x, *parameters], {"eps": EPS}, None, lambda a, *p: function(a, shape, *p, eps=EPS))


@generator("batch_norm")
def batch_norm(draw, _):
    draw.special = False
    x = draw.tensor(draw.shape(2, empty=False), FLOATS)
    parameters = [draw.tensor([x.shape[1]], x.dtype) for _ in range(2)]

    def normalized(a, gain, bias):
        return F.batch_norm(a, None, None, gain, bias, training=True, eps=EPS)

    return Case([x, *parameters], {"eps": EPS}, None, normalized)


@generator("embedding")
def embedding(draw, _):
    table = draw.tensor([draw.integer(1, 40), draw.choice((1, 5, 64))], FLOATS)
    indices = draw.indices(draw.shape(most=200), -draw.chance(0.1), len(table) - 1)
    return Case([indices, table], {}, None, F.embedding, dtype=NAMES[table.dtype])


@generator("dynamic_slice", "dynamic_update_slice")
def dynamic_slice(draw, name):
    x = draw.tensor(draw.shape(1), ALL)
    axis = draw.axis(x.dim())
    length = draw.integer(0, x.shape[axis])
    start = draw.indices([], 0, x.shape[axis] - length)
    settings = {"axis": axis, "length": length}
    if name == "dynamic_slice":
        return Case([x, start], settings, None, lambda a, at: a.narrow(axis, int(at), length))
    update = draw.tensor(list(x.narrow(axis, 0, length).shape), x.dtype)

    def updated(a, part, at):
        return a.slice_scatter(part, axis, int(at), int(at) + length)

    return Case([x, update, start], settings, None, updated)


@generator("attention")
def attention(draw, _):
    draw.special = False
    queries, keys = (draw.choice((1, 2, 7, 33, 64, 70, 150)) for _ in range(2))
    batch = [draw.integer(1, 2), draw.integer(1, 3)]
    width, value_width = draw.choice((1, 8, 20)), draw.choice((1, 8, 20))
    q = draw.tensor([*batch, queries, width], FLOATS)
    inputs = [q, *(draw.tensor([*batch, keys, n], q.dtype) for n in (width, value_width))]
    if draw.chance(0.6):
        shape = draw.broadcastable([*batch, queries, keys])
        inputs.append(draw.tensor(shape, draw.choice((torch.bool, torch.bool, q.dtype))))
    causal = draw.chance(0.5)
    earlier = torch.ones(queries, keys, dtype=torch.bool).tril(keys - queries if causal else keys)

    def attended(q, k, v, mask=earlier):
        both = mask & earlier if mask.dtype == torch.bool else torch.where(earlier, mask, -np.inf)
        return F.scaled_dot_product_attention(q, k, v, both)

    return Case(inputs, {"causal": causal}, None, attended)
