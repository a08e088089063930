"""Lstm and Gru take a PyTorch layer's state_dict, and give its values and gradients."""

import torch
from harness import DTYPES, Draw, Script, generator
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence
from training_cases import with_drawn_parameters


def run_layer(
    layer: torch.nn.RNNBase, x: torch.Tensor, initial: list[torch.Tensor], lengths: list[int] | None
) -> dict[str, torch.Tensor]:
    is_lstm = isinstance(layer, torch.nn.LSTM)
    state = None if not initial else tuple(initial) if is_lstm else initial[0]
    if lengths is None:
        output, last = layer(x, state)
    else:
        packed, last = layer(pack_padded_sequence(x, lengths, enforce_sorted=False), state)
        output = pad_packed_sequence(packed, total_length=len(x))[0]
    return {"output": output} | ({"h": last[0], "c": last[1]} if is_lstm else {"h": last})


@generator("lstm", "gru")
def recurrent_layer(draw: Draw, name: str) -> Script:
    draw.special = False
    dtype = DTYPES[draw.choice(("f32", "f64"))]
    time, batch = draw.choice((1, 2, 7)), draw.choice((1, 2, 5))
    width, hidden = draw.choice((1, 3, 20)), draw.choice((1, 4, 17))
    layers, bidirectional, bias = draw.integer(1, 3), draw.chance(0.5), draw.chance(0.8)
    kind = torch.nn.LSTM if name == "lstm" else torch.nn.GRU
    layer = kind(width, hidden, layers, bias, bidirectional=bidirectional)
    state = with_drawn_parameters(draw, layer, dtype, "rnn.", bound=hidden**-0.5)
    lengths = [draw.integer(1, time) for _ in range(batch)] if draw.chance(0.5) else None
    feeds = [draw.tensor([time, batch, width], dtype)]
    if draw.chance(0.5):
        shape = [layers * (2 if bidirectional else 1), batch, hidden]
        feeds += [draw.tensor(shape, dtype) for _ in range(2 if name == "lstm" else 1)]

    leaves = [feed.double().clone().requires_grad_() for feed in feeds]
    expected = run_layer(layer, leaves[0], leaves[1:], lengths)
    loss = sum(value.sin().sum() for value in expected.values())
    wanted = dict(zip(("x", "h", "c"), leaves, strict=False)) | dict(layer.named_parameters())
    grads = torch.autograd.grad(loss, list(wanted.values()))
    expected |= {f"the gradient of {key}": g for key, g in zip(wanted, grads, strict=True)}
    settings = {"hidden": hidden, "layers": layers, "bidirectional": bidirectional, "bias": bias}
    settings |= {"lengths": lengths, "dynamic": draw.chance(0.3)}
    return Script(name, settings, state, feeds, expected)
