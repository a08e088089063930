"""Twenty steps of each optimizer on a small model, and an LSTM cell over a sequence."""

import numpy as np
import torch
import torch.nn.functional as F
from harness import DTYPES, Script, generator
from torch.optim import lr_scheduler

STEPS = 20
BATCH = 12


class Lamb(torch.optim.Optimizer):
    """The LAMB of You et al. in NumPy, with the identity as its scaling function."""

    def __init__(self, groups, **settings):
        super().__init__(groups, settings)

    def step(self):
        for group in self.param_groups:
            beta1, beta2 = group["betas"]
            for parameter in group["params"]:
                x, g = parameter.detach().numpy(), parameter.grad.numpy()
                t, m, v = self.state.get(parameter, (1, 0, 0))
                m, v = beta1 * m + (1 - beta1) * g, beta2 * v + (1 - beta2) * g * g
                self.state[parameter] = (t + 1, m, v)
                r = m / (1 - beta1**t) / (np.sqrt(v / (1 - beta2**t)) + group["eps"])
                change = r + group["weight_decay"] * x
                norms = np.linalg.norm(x), np.linalg.norm(change)
                x -= group["lr"] * (norms[0] / norms[1] if all(norms) else 1) * change


OPTIMIZERS = {
    "sgd": torch.optim.SGD,
    "adagrad": torch.optim.Adagrad,
    "rmsprop": torch.optim.RMSprop,
    "adam": torch.optim.Adam,
    "adamw": torch.optim.AdamW,
    "lamb": Lamb,
}


def hyperparameters(draw, name):
    if name == "sgd":
        momentum = draw.choice((0, 0.5, 0.9))
        return {"momentum": momentum, "nesterov": momentum > 0 and draw.chance(0.5)}
    own = {"eps": draw.choice((1e-8, 1e-3))}
    if name == "adagrad":
        return own | {"initial_accumulator_value": draw.choice((0, 0.1))}
    if name == "rmsprop":
        own |= {"alpha": draw.choice((0.9, 0.99)), "momentum": draw.choice((0, 0.5))}
        return own | {"centered": draw.chance(0.5)}
    own["betas"] = draw.choice(((0.9, 0.999), (0.5, 0.8)))
    return own if name == "lamb" else own | {"amsgrad": draw.chance(0.5)}


def scheduler_for(optimizer, schedule):
    kind, rate = schedule["kind"], schedule["rate"]
    if kind == "step":
        return lr_scheduler.StepLR(optimizer, schedule["steps"], schedule["gamma"])
    if kind == "exponential":
        return lr_scheduler.ExponentialLR(optimizer, schedule["gamma"])
    if kind == "warmup_cosine":
        warmup = schedule["steps"]
        phases = [
            lr_scheduler.LinearLR(optimizer, schedule["initial"] / rate, 1, warmup),
            lr_scheduler.CosineAnnealingLR(optimizer, STEPS - warmup, schedule["final"]),
        ]
        return lr_scheduler.SequentialLR(optimizer, phases, [warmup])
    return lr_scheduler.ConstantLR(optimizer, 1)


def with_drawn_parameters(draw, module, dtype, prefix, bound=1):
    """Makes `module` f64, with values that `dtype` holds exactly. Returns those by name."""
    shapes = {name: x.shape for name, x in module.state_dict().items()}
    state = {name: draw.tensor(shape, dtype, -bound, bound) for name, shape in shapes.items()}
    module.double().load_state_dict(state)
    return {prefix + name: value for name, value in state.items()}


@generator(*OPTIMIZERS)
def optimizer_steps(draw, name):
    draw.special = False
    dtype = DTYPES[draw.choice(("f32", "f64"))]
    rate = draw.choice((0.003, 0.02))
    schedule = {
        "kind": draw.choice(("constant", "step", "exponential", "warmup_cosine")),
        "rate": rate,
        "steps": draw.integer(1, 8),
        "gamma": draw.choice((0.5, 0.9)),
        "initial": rate / 10,
        "final": draw.choice((0, rate / 5)),
    }
    own = hyperparameters(draw, name)
    decays = {"weight_decay": draw.choice((0, 0.1)), "bias_decay": draw.choice((0, 0, 0.3))}
    max_norm = draw.choice((None, 0.2, 0.5))
    settings = {"optimizer": name, "schedule": schedule, "max_norm": max_norm, **own, **decays}
    # Weft takes each batch in these pieces, and accumulates their gradients.
    settings["cuts"] = draw.choice(([0, BATCH], [0, BATCH], [0, 6, BATCH], [0, 1, 8, BATCH]))

    layer = torch.nn.Linear(4, 3)
    state = with_drawn_parameters(draw, layer, dtype, "layer.")
    feeds = [draw.tensor([STEPS, BATCH, width], dtype, -1, 1) for width in (4, 3)]
    groups = [
        {"params": [layer.weight], "weight_decay": decays["weight_decay"]},
        {"params": [layer.bias], "weight_decay": decays["bias_decay"]},
    ]
    optimizer = OPTIMIZERS[name](groups, lr=rate, **own)
    scheduler = scheduler_for(optimizer, schedule)
    expected = {}
    for step, (x, y) in enumerate(zip(*feeds, strict=True), 1):
        optimizer.zero_grad()
        F.mse_loss(layer(x.double()).tanh(), y.double()).backward()
        if max_norm:
            torch.nn.utils.clip_grad_norm_(layer.parameters(), max_norm)
        optimizer.step()
        scheduler.step()
        expected |= {f"{key} after step {step}": w.clone() for key, w in layer.state_dict().items()}
    return Script("optimizer_steps", settings, state, feeds, expected)


@generator("lstm_cell")
def lstm_cell(draw, name):
    draw.special = False
    dtype = DTYPES[draw.choice(("f32", "f64"))]
    width, hidden = draw.choice((1, 3, 20)), draw.choice((1, 4, 17))
    cell = torch.nn.LSTMCell(width, hidden, bias=draw.chance(0.8))
    state = with_drawn_parameters(draw, cell, dtype, "cell.")
    batch = draw.choice(([], [1], [5]))
    feeds = [draw.tensor([draw.integer(1, 5), *batch, width], dtype)]
    feeds += [draw.tensor([*batch, hidden], dtype) for _ in range(draw.choice((0, 2)))]

    leaves = [feed.double().clone().requires_grad_() for feed in feeds]
    memory = tuple(leaves[1:]) or None
    for x in leaves[0]:
        memory = cell(x, memory)
    wanted = dict(zip(("x", "h", "c"), leaves, strict=False)) | dict(cell.named_parameters())
    grads = torch.autograd.grad((memory[0] + memory[1].sin()).sum(), list(wanted.values()))
    expected = {"h": memory[0], "c": memory[1]}
    expected |= {f"the gradient of {key}": g for key, g in zip(wanted, grads, strict=True)}
    return Script(name, {"hidden": hidden, "bias": cell.bias}, state, feeds, expected)
