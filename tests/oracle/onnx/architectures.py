"""The PyTorch models that are exported, each with a way to draw inputs of any batch and length."""

from collections.abc import Callable
from dataclasses import dataclass

import timm
import torch
import transformers


@dataclass
class Architecture:
    build: Callable[[], torch.nn.Module]
    draw: Callable[[int, int], dict[str, torch.Tensor]]
    has_length: bool = False


class FirstOutput(torch.nn.Module):
    def __init__(self, model, *keywords, **settings):
        super().__init__()
        self.model, self.keywords, self.settings = model, keywords, settings

    def forward(self, first, second=None):
        given = dict(zip(self.keywords, (first, second), strict=False))
        return self.model(**given, **self.settings)[0]


class Recurrent(torch.nn.Module):
    def __init__(self, kind, **options):
        super().__init__()
        self.rnn = kind(12, 20, num_layers=2, batch_first=True, **options)

    def forward(self, x):
        return self.rnn(x)[0]


class Upsampling(torch.nn.Module):
    def __init__(self):
        super().__init__()
        nn = torch.nn
        self.down = nn.Sequential(
            nn.ReflectionPad2d(1), nn.Conv2d(3, 8, 3, 2), nn.GroupNorm(2, 8), nn.PReLU(8)
        )
        self.up = nn.Sequential(nn.ConvTranspose2d(8, 4, 3, 2, 1, 1), nn.InstanceNorm2d(4))
        self.mix = nn.Sequential(nn.Conv2d(12, 8, 1), nn.ELU(), nn.PixelShuffle(2))

    def forward(self, x):
        small = self.down(x)
        wide = torch.nn.functional.interpolate(small, scale_factor=2, mode="bilinear")
        return self.mix(torch.cat([wide, self.up(small)], 1))


def images(side):
    return lambda batch, _: {"images": torch.randn(batch, 3, side, side)}


def tokens(batch, length):
    mask = torch.ones(batch, length, dtype=torch.int64)
    mask[-1, length - 2 :] = 0
    return {"ids": torch.randint(5, 900, (batch, length)), "mask": mask}


def rows(batch, length):
    return {"x": torch.randn(batch, length, 12)}


def published(name, kind=transformers.AutoModel):
    return kind.from_pretrained(name, dtype=torch.float32)


def text(build, **settings):
    wrapped = lambda: FirstOutput(build(), "input_ids", "attention_mask", **settings)  # noqa: E731
    return Architecture(wrapped, tokens, has_length=True)


def small(family, **more):
    sizes = dict(hidden_size=64, num_hidden_layers=2, num_attention_heads=4, intermediate_size=96)
    config = transformers.AutoConfig.for_model(family, vocab_size=1000, **sizes, **more)
    return transformers.AutoModel.from_config(config)


def vision(name, side=96, **options):
    return Architecture(lambda: timm.create_model(name, num_classes=10, **options), images(side))


def vit():
    kind = transformers.AutoModelForImageClassification
    return FirstOutput(published("google/vit-base-patch16-224", kind), "pixel_values")


PUBLISHED = {
    "resnet18": Architecture(
        lambda: timm.create_model("resnet18.a1_in1k", pretrained=True), images(224)
    ),
    "vit": Architecture(vit, images(224)),
    "distilgpt2": text(
        lambda: published("distilbert/distilgpt2", transformers.AutoModelForCausalLM),
        use_cache=False,
    ),
    "whisper": Architecture(
        lambda: FirstOutput(published("openai/whisper-tiny").encoder, "input_features"),
        lambda batch, _: {"features": torch.randn(batch, 80, 3000)},
    ),
    "lstm": Architecture(lambda: Recurrent(torch.nn.LSTM), rows, has_length=True),
}

# With random weights, and small.
FURTHER = {
    "gru": Architecture(lambda: Recurrent(torch.nn.GRU, bidirectional=True), rows, has_length=True),
    "upsampling": Architecture(Upsampling, images(16)),
    "mobilenetv3": vision("mobilenetv3_small_050"),
    "efficientnet": vision("tf_efficientnet_lite0"),
    "convnext": vision("convnext_atto"),
    "swin": vision(
        "swin_tiny_patch4_window7_224", 56, img_size=56, depths=(2, 2), num_heads=(3, 6)
    ),
    "llama": text(lambda: small("llama", num_key_value_heads=2), use_cache=False),
    "roberta": text(lambda: small("roberta")),
    "mpnet": text(lambda: small("mpnet")),
    "t5": text(lambda: published("google-t5/t5-small").encoder),
}
