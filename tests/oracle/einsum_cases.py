import numpy as np
import torch
from harness import NUMBERS, Case, generator


def operand(draw, lengths, batch):
    """The subscripts and the shape of one operand. Now and then they do not fit the others."""
    own = {label: 1 if draw.chance(0.1) else length for label, length in lengths.items()}
    labels = [draw.choice(list(lengths)) for _ in range(draw.choice((0, 1, 2, 2, 3, 3, 4)))]
    shape = [own[label] + draw.chance(0.01) for label in labels]
    if batch is not None and draw.chance(0.7):
        at = draw.integer(0, len(labels))
        labels.insert(at, "...")
        shape[at:at] = draw.broadcastable(batch)
    return "".join(labels), shape


@generator("einsum")
def einsum(draw, _):
    # The order of sums and products decides whether infinities give NaN.
    draw.special = False
    letters = draw.rng.permutation(list("abijkAZ"))[: draw.integer(1, 5)].tolist()
    lengths = {label: draw.choice((1, 2, 3, 3, 4, 5, 7)) * draw.chance(0.98) for label in letters}
    batch = draw.shape(most=6)[:2] if draw.chance(0.4) else None
    count = draw.choice((1, 2, 2, 2, 3, 3, 4, 5))
    terms, shapes = zip(*(operand(draw, lengths, batch) for _ in range(count)), strict=True)
    equation = ",".join(terms)
    if draw.chance(0.7):
        output = [label for label in letters if label in equation and draw.chance(0.5)]
        if batch is not None and draw.chance(0.95):
            output.insert(draw.integer(0, len(output)), "...")
        equation += "->" + "".join(output)
    dtype = draw.choice(NUMBERS)
    return Case(
        [draw.tensor(shape, (dtype,), -1, 1) for shape in shapes],
        {"equation": equation},
        lambda *x: np.einsum(equation, *x),
        lambda *x: torch.einsum(equation, *x),
    )
