import torch.nn.functional as F
from harness import FLOATS, Case, generator

REDUCTIONS = ("mean", "sum", "none")


@generator("mse_loss", "l1_loss", "huber_loss")
def regression(draw, name):
    x = draw.tensor(draw.shape(), FLOATS)
    settings = {"reduction": draw.choice(REDUCTIONS)}
    if name == "huber_loss":
        settings["delta"] = draw.choice((0.25, 1.0, 3.0))
    inputs = [x, draw.tensor(x.shape, x.dtype)]
    return Case(inputs, settings, None, lambda a, b: getattr(F, name)(a, b, **settings))


@generator("binary_cross_entropy", "binary_cross_entropy_with_logits")
def binary(draw, name):
    draw.special = False
    has_logits = name.endswith("logits")
    shape = draw.shape()
    x = draw.tensor(shape, FLOATS, *((-20, 20) if has_logits else (0.01, 0.99)))
    target = draw.tensor(shape, x.dtype, 0, 1)
    count = draw.integer(0, 2 if has_logits else 1)
    weights = [draw.tensor(draw.broadcastable(shape), x.dtype, 0.5, 2) for _ in range(count)]
    reduction = draw.choice(REDUCTIONS)

    # PyTorch has no gradient for its weights. The term that is 0 brings that of pos_weight.
    def loss(a, b, weight=1, pos_weight=None):
        each = getattr(F, name)(a, b, reduction="none")
        if pos_weight is not None:
            each = getattr(F, name)(a, b, reduction="none", pos_weight=pos_weight.detach())
            each = each - (pos_weight - pos_weight.detach()) * b * F.logsigmoid(a)
        return weight * each if reduction == "none" else getattr(weight * each, reduction)()

    inputs = [x, target.round() if draw.chance(0.5) else target, *weights]
    return Case(inputs, {"reduction": reduction}, None, loss)
