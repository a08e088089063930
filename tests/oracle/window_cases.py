import torch
import torch.nn.functional as F
from harness import FLOATS, Case, generator


def refusing(function):
    """PyTorch's refusals of a geometry, as the errors that Weft must have too."""

    def checked(*inputs):
        try:
            result = function(*inputs)
        except RuntimeError as error:
            raise ValueError(error) from error
        if 0 in result.shape[2:]:
            raise ValueError("no output")
        return result

    return checked


def per_axis(draw, rank, *options):
    return [draw.choice(options) for _ in range(rank)]


def geometry(draw, rank):
    return {
        "stride": per_axis(draw, rank, 1, 1, 2, 3),
        "padding": per_axis(draw, rank, 0, 0, 1, 2, 4),
        "dilation": per_axis(draw, rank, 1, 1, 2, 3),
        "groups": draw.choice((1, 1, 2, 5)),
    }


@generator("conv1d", "conv2d", "conv3d", "conv_transpose1d", "conv_transpose2d")
def convolution(draw, name):
    draw.special = False
    rank = int(name[-2])
    settings = geometry(draw, rank)
    groups, each_in, each_out = settings["groups"], *per_axis(draw, 2, 1, 1, 2, 7, 18)
    channels = [groups * each_out, each_in]
    if "transpose" in name:
        channels = [groups * each_in, each_out]
        limits = map(max, settings["stride"], settings["dilation"])
        settings["output_padding"] = [draw.integer(0, limit - 1) for limit in limits]
    x = draw.tensor(
        [
            draw.integer(1, 3),
            groups * each_in,
            *per_axis(draw, rank, 1, 4, 9, 20 if rank < 3 else 7),
        ],
        FLOATS,
    )
    w = draw.tensor(
        [*channels, *per_axis(draw, rank, 1, 2, 3, 3, 6 if rank < 3 else 2)], x.dtype, -0.5, 0.5
    )
    return Case([x, w], settings, None, refusing(lambda a, b: getattr(F, name)(a, b, **settings)))


@generator("max_pool1d", "max_pool2d", "avg_pool1d", "avg_pool2d")
def pooling(draw, name):
    rank = int(name[-2])
    size = per_axis(draw, rank, 1, 2, 2, 3, 7)
    settings = {
        "kernel_size": size,
        "stride": size if draw.chance(0.4) else per_axis(draw, rank, 1, 2, 3),
        "padding": [draw.integer(0, length // 2) for length in size],
        "ceil_mode": draw.chance(0.3),
    }
    if name.startswith("avg"):
        settings["count_include_pad"] = draw.chance(0.5)
    else:
        settings["dilation"] = per_axis(draw, rank, 1, 1, 2)
    shape = [draw.integer(1, 3), draw.choice((1, 3, 20)), *per_axis(draw, rank, 3, 6, 9, 21)]
    x = draw.tensor(shape, FLOATS)
    if draw.chance(0.3):
        x = torch.round(x)
    return Case([x], settings, None, refusing(lambda a: getattr(F, name)(a, **settings)))
