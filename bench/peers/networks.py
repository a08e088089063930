"""The real-size networks in PyTorch, as bench/vision_networks.cpp and transformer.cpp have them."""

from typing import Any

import torch
from peers.peers import Array
from torch import nn

Module: Any = nn.Module
CLASSES = 1000


def normed_convolution(
    inputs: int, outputs: int, size: int, stride: int = 1, groups: int = 1
) -> Any:
    convolution = nn.Conv2d(inputs, outputs, size, stride, size // 2, groups=groups, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs))


class Residual(Module):  # type: ignore[misc]
    def __init__(self, branch: Any, shortcut: Any) -> None:
        super().__init__()
        self.branch, self.shortcut = branch, shortcut

    def forward(self, x: Array) -> Array:
        return self.branch(x) + self.shortcut(x)


def classifier(layers: list[Any], channels: int) -> Any:
    head = [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, CLASSES)]
    return nn.Sequential(*layers, *head).to(memory_format=torch.channels_last)


def resnet(blocks: tuple[int, ...], has_bottlenecks: bool) -> Any:
    conv = normed_convolution
    layers, channels = [conv(3, 64, 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2, 1)], 64
    for stage, count in enumerate(blocks):
        width = 64 << stage
        outputs = 4 * width if has_bottlenecks else width
        for block in range(count):
            stride = 2 if stage > 0 and block == 0 else 1
            if has_bottlenecks:
                branch = [conv(channels, width, 1), nn.ReLU(), conv(width, width, 3, stride)]
                branch += [nn.ReLU(), conv(width, outputs, 1)]
            else:
                branch = [conv(channels, width, 3, stride), nn.ReLU(), conv(width, width, 3)]
            shortcut = nn.Identity() if channels == outputs else conv(channels, outputs, 1, stride)
            layers += [Residual(nn.Sequential(*branch), shortcut), nn.ReLU()]
            channels = outputs
    return classifier(layers, channels)


def mobilenet_v2() -> Any:
    # Expansion, channels, blocks and stride.
    stages = [(1, 16, 1, 1), (6, 24, 2, 2), (6, 32, 3, 2), (6, 64, 4, 2), (6, 96, 3, 1)]
    stages += [(6, 160, 3, 2), (6, 320, 1, 1)]
    conv = normed_convolution
    layers, channels = [conv(3, 32, 3, 2), nn.ReLU6()], 32
    for expansion, outputs, count, stride in stages:
        for block in range(count):
            wide = expansion * channels
            parts = [conv(channels, wide, 1), nn.ReLU6()] if expansion > 1 else []
            parts += [conv(wide, wide, 3, 1 if block else stride, wide), nn.ReLU6()]
            branch = nn.Sequential(*parts, conv(wide, outputs, 1))
            layers.append(Residual(branch, nn.Identity()) if block else branch)
            channels = outputs
    return classifier([*layers, conv(channels, 1280, 1), nn.ReLU6()], 1280)


class SelfAttention(Module):  # type: ignore[misc]
    def __init__(self, heads: int, causal: bool) -> None:
        super().__init__()
        self.heads, self.causal = heads, causal

    def forward(self, qkv: Array) -> Array:
        q, k, v = qkv.unflatten(-1, (3 * self.heads, -1)).transpose(1, 2).chunk(3, 1)
        mixed = nn.functional.scaled_dot_product_attention(q, k, v, is_causal=self.causal)
        return mixed.transpose(1, 2).flatten(2)


def transformer(layers: int, width: int, heads: int, causal: bool) -> Any:
    def block(inner_width: int, middle: Any, middle_width: int) -> Any:
        parts = [nn.Linear(width, inner_width), middle, nn.Linear(middle_width, width)]
        return Residual(nn.Sequential(nn.LayerNorm(width), *parts), nn.Identity())

    blocks = []
    for _ in range(layers):
        blocks.append(block(3 * width, SelfAttention(heads, causal), width))
        blocks.append(block(4 * width, nn.GELU("tanh"), 4 * width))
    return nn.Sequential(*blocks, nn.LayerNorm(width))


def table(rows: int, width: int) -> Array:
    return nn.Parameter(0.02 * torch.randn(rows, width))


class Vit(Module):  # type: ignore[misc]
    def __init__(self, side: int) -> None:
        super().__init__()
        self.embed, self.places = nn.Conv2d(3, 384, 16, 16), table((side // 16) ** 2, 384)
        self.body, self.head = transformer(12, 384, 6, causal=False), nn.Linear(384, CLASSES)

    def forward(self, images: Array) -> Array:
        patches = self.embed(images).flatten(2).transpose(1, 2)
        return self.head(self.body(patches + self.places).mean(1))


class TextModel(Module):  # type: ignore[misc]
    """Gives the mean of its features or, with targets, the loss of predicting them."""

    def __init__(self, body: Any, width: int, words: int, length: int, in_bf16: bool) -> None:
        super().__init__()
        self.body, self.in_bf16 = body, in_bf16
        self.words, self.places = table(words, width), table(length, width)

    def forward(self, tokens: Array, targets: Array = None) -> Array:
        with torch.autocast(tokens.device.type, torch.bfloat16, enabled=self.in_bf16):
            features = self.body(nn.functional.embedding(tokens, self.words) + self.places)
            if targets is None:
                return features.mean(1)
            logits = nn.functional.linear(features, self.words)
            return nn.functional.cross_entropy(logits.flatten(0, 1), targets.flatten())


class WithLoss(Module):  # type: ignore[misc]
    def __init__(self, body: Any) -> None:
        super().__init__()
        self.body = body

    def forward(self, images: Array, labels: Array) -> Array:
        return nn.functional.cross_entropy(self.body(images), labels)


class OnBytes(Module):  # type: ignore[misc]
    """Runs a model of images in bf16, on pixels from 0 to 255."""

    def __init__(self, body: Any) -> None:
        super().__init__()
        self.body = body

    def forward(self, pixels: Array, labels: Array) -> Array:
        with torch.autocast(pixels.device.type, torch.bfloat16):
            images = pixels.to(torch.bfloat16, memory_format=torch.channels_last) / 128 - 1
            return self.body(images, labels)
