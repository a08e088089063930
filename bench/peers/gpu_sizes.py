"""GPT-2 and ResNet-18 in bf16 on a GPU, as gpu_sizes() of bench/real_sizes.cpp has them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from peers import networks
from peers.peers import Array

NAMES = ("gpt2_gpu", "resnet18_gpu")


@dataclass
class Training:
    batch: list[Array]  # On the host.
    inputs: list[Array]  # Where the step reads it.
    loss: Array  # Where the step leaves that.
    step: Callable[[], None]


def training(name: str, device: str = "cuda", shrink: int = 1) -> Training:
    """A smaller batch, by `shrink`, lets a CPU try it."""
    model: Any
    is_on_a_gpu = device == "cuda"
    if name == "gpt2_gpu":
        body = networks.transformer(12, 768, 12, causal=True)
        model = networks.TextModel(body, 768, 50257, 1024, in_bf16=True).to(device)
        batch = list(torch.randint(50257, (2, 16 // shrink, 1024)))
        optimizer = torch.optim.AdamW(model.parameters(), 1e-4, fused=True, capturable=is_on_a_gpu)
    else:
        body = networks.resnet((2, 2, 2, 2), has_bottlenecks=False)
        model = networks.OnBytes(networks.WithLoss(body)).to(device)
        images = torch.randint(256, (256 // shrink, 3, 224, 224), dtype=torch.uint8)
        batch = [images, torch.randint(networks.CLASSES, (len(images),))]
        optimizer = torch.optim.SGD(model.parameters(), 1e-3, momentum=0.9, fused=True)
    if is_on_a_gpu:
        batch = [part.pin_memory() for part in batch]
        model = torch.compile(model, dynamic=False)
    inputs = [part.to(device) for part in batch]
    loss = torch.zeros((), device=device)

    def step() -> None:
        optimizer.zero_grad()
        own = model(*inputs)
        own.backward()
        optimizer.step()
        loss.copy_(own.detach())

    return Training(batch, inputs, loss, step)
