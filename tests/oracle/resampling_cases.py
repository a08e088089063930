import torch.nn.functional as F
from harness import FLOATS, Case, generator


def lengths(draw, count):
    return [draw.choice((1, 2, 3, 4, 7, 12)) for _ in range(count)]


@generator("interpolate")
def interpolate(draw, _):
    draw.special = False
    mode = draw.integer(0, 2)
    rank = 2 if mode == 2 else draw.integer(1, 3)
    name = ("nearest", ("linear", "bilinear", "trilinear")[rank - 1], "bicubic")[mode]
    size, aligned = lengths(draw, rank), draw.chance(0.5) if mode > 0 else None
    x = draw.tensor(lengths(draw, 2 + rank), FLOATS)
    settings = {"size": size, "mode": mode, "align_corners": bool(aligned)}
    return Case([x], settings, None, lambda a: F.interpolate(a, size, None, name, aligned))


@generator("adaptive_avg_pool2d")
def adaptive_avg_pool2d(draw, _):
    height, width = lengths(draw, 2)
    x = draw.tensor(lengths(draw, draw.integer(3, 4)), FLOATS)
    settings = {"height": height, "width": width}
    return Case([x], settings, None, lambda a: F.adaptive_avg_pool2d(a, (height, width)))
