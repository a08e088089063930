import numpy as np
import torch
import torch.nn.functional as F
from harness import ALL, NUMBERS, Case, generator

PAD_MODES = ("constant", "edge", "reflect", "symmetric", "wrap")


def moving(inputs, settings, numpy):
    """An op that only moves elements: NumPy tells where each goes, which gives the gradient too."""

    def through_indices(*tensors):
        floats = [x for x in tensors if x.is_floating_point()]
        arrays, first = [], 1
        for x in tensors:
            if x.is_floating_point():
                arrays.append(np.arange(first, first + x.numel()).reshape(x.shape))
                first += x.numel()
            else:
                arrays.append(x.numpy())
        pool = torch.cat([torch.zeros(1), *(x.flatten() for x in floats)])
        return pool[torch.from_numpy(np.array(numpy(*arrays)))]

    return Case(inputs, settings, numpy, through_indices)


def tensor_and_axis(draw, dtypes=ALL):
    x = draw.tensor(draw.shape(1, most=2000), dtypes)
    return x, draw.axis(x.dim())


@generator("reshape")
def reshape(draw, _):
    x = draw.tensor(draw.shape())
    shape = draw.rng.permutation(list(x.shape)).astype(int).tolist() + [draw.choice((1, 1, 1, 2))]
    shape[draw.axis(len(shape))] = -1
    return moving([x], {"shape": shape}, lambda a: a.reshape(shape))


@generator("flatten")
def flatten(draw, _):
    x = draw.tensor(draw.shape(1))
    first, last = sorted(draw.integer(0, x.dim() - 1) for _ in range(2))
    return Case([x], {"first": first, "last": last}, None, lambda a: a.flatten(first, last))


@generator("unflatten")
def unflatten(draw, _):
    x, axis = tensor_and_axis(draw)
    shape = [-1, 2 if x.shape[axis] % 2 == 0 else 1]
    return Case([x], {"axis": axis, "shape": shape}, None, lambda a: a.unflatten(axis, shape))


@generator("squeeze")
def squeeze(draw, _):
    return moving([draw.tensor(draw.shape())], {}, np.squeeze)


@generator("expand_dims")
def expand_dims(draw, _):
    x = draw.tensor(draw.shape())
    axes = [draw.axis(x.dim() + 2) for _ in range(2)]
    settings = {"axes": axes, "fed_axes": draw.chance(0.3)}
    return moving([x], settings, lambda a: np.expand_dims(a, axes))


@generator("transpose")
def transpose(draw, _):
    x = draw.tensor(draw.shape())
    order = draw.rng.permutation(x.dim()).tolist()
    return moving([x], {"order": order}, lambda a: a.transpose(order))


@generator("moveaxis")
def moveaxis(draw, _):
    x, source = tensor_and_axis(draw)
    settings = {"source": source, "destination": draw.axis(x.dim())}
    return moving([x], settings, lambda a: np.moveaxis(a, **settings))


@generator("broadcast_shape")
def broadcast_shape(draw, _):
    shape = draw.shape()
    x = draw.tensor(draw.broadcastable(shape))
    return moving([x], {"shape": shape}, lambda a: np.broadcast_to(a, shape))


@generator("sum_to_shape")
def sum_to_shape(draw, _):
    x = draw.tensor(draw.shape())
    shape = draw.broadcastable(list(x.shape))
    dtype = None if x.is_floating_point() else "i64"
    return Case([x], {"shape": shape}, None, lambda a: a.sum_to_size(shape), dtype)


@generator("slice")
def slice_(draw, _):
    x, axis = tensor_and_axis(draw)
    start, stop = (draw.integer(-x.shape[axis] - 2, x.shape[axis] + 2) for _ in range(2))
    step = draw.choice((1, 1, 2, 3, -1, -2))
    window = (slice(None),) * (axis % x.dim()) + (slice(start, stop, step),)
    settings = {"axis": axis, "start": start, "stop": stop, "step": step}
    return moving([x], settings, lambda a: a[window])


@generator("flip")
def flip(draw, _):
    x, axis = tensor_and_axis(draw)
    return moving([x], {"axis": axis}, lambda a: np.flip(a, axis))


@generator("pad")
def pad(draw, _):
    x = draw.tensor(draw.shape(1, most=200)[:3])
    widths = [[draw.integer(0, 4), draw.integer(0, 4)] for _ in x.shape]
    mode = draw.integer(0, len(PAD_MODES) - 1)
    settings = {"widths": widths, "mode": mode, "value": 0}
    return moving([x], settings, lambda a: np.pad(a, widths, PAD_MODES[mode]))


@generator("concat", "stack")
def join(draw, name):
    x, axis = tensor_and_axis(draw)
    inputs = [x]
    for _ in range(draw.integer(0, 3)):
        shape = list(x.shape)
        if name == "concat":
            shape[axis] = draw.integer(0, 5)
        inputs.append(draw.tensor(shape, x.dtype))
    function = np.stack if name == "stack" else np.concatenate
    return moving(inputs, {"axis": axis}, lambda *arrays: function(arrays, axis))


@generator("split")
def split(draw, _):
    x, axis = tensor_and_axis(draw)
    count = draw.integer(1, 3)
    return moving([x], {"axis": axis, "count": count}, lambda a: np.split(a, count, axis)[-1])


@generator("tile")
def tile(draw, _):
    repeats = [draw.choice((0, 1, 1, 2, 2, 3)) for _ in range(draw.integer(0, 3))]
    x = draw.tensor(draw.shape(most=500))
    return moving([x], {"repeats": repeats}, lambda a: np.tile(a, repeats))


@generator("tril", "triu")
def triangle(draw, name):
    diagonal = draw.integer(-4, 4)
    x = draw.tensor(draw.shape(2))
    return moving([x], {"diagonal": diagonal}, lambda a: getattr(np, name)(a, diagonal))


@generator("gather", "take_along_axis", "scatter_add", "scatter_add_along_axis")
def indexing(draw, name):
    scatters = name.startswith("scatter")
    x = draw.tensor(draw.shape(1, empty=False, most=2000), NUMBERS if scatters else ALL)
    axis = draw.axis(x.dim())
    length = x.shape[axis]
    if name.endswith("along_axis"):
        shape, take = [1 if draw.chance(0.2) else n for n in x.shape], np.take_along_axis
        shape[axis] = draw.integer(0, 6)
    else:
        shape, take = draw.shape(most=12)[:3], np.take
    indices = draw.indices(
        shape, -length, length - (0 if draw.chance(0.05) and not scatters else 1)
    )
    if not scatters:
        return moving([x, indices], {"axis": axis}, lambda a, at: take(a, at, axis))
    places = torch.tensor(take(np.arange(x.numel()).reshape(x.shape), indices.numpy(), axis))

    def scatter(a, _, updates):
        return a.flatten().index_add(0, places.flatten(), updates.flatten()).reshape(a.shape)

    return Case(
        [x, indices, draw.tensor(list(places.shape), x.dtype)], {"axis": axis}, None, scatter
    )


@generator("one_hot")
def one_hot(draw, _):
    classes = draw.integer(1, 40)
    labels = draw.indices(draw.shape(most=300), 0, classes - 1)
    return Case([labels], {"classes": classes}, None, lambda a: F.one_hot(a.long(), classes), "i64")


@generator("arange")
def arange(draw, _):
    start, stop, step = draw.integer(-50, 50), draw.integer(-50, 3000), draw.choice((1, 7, -1, -3))
    settings = {"start": start, "stop": stop, "step": step}
    return Case([], settings, lambda: np.arange(start, stop, step), dtype="i64")
