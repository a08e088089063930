"""Brings weights from PyTorch into Weft and back, as docs/pytorch.md says."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import timm
import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file, save_file, save_model

RESNET = "timm/resnet18.a1_in1k"


class Tied(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.table = torch.nn.Embedding(11, 6)
        self.mix = torch.nn.Linear(6, 6)
        self.head = torch.nn.Linear(6, 11, bias=False)
        self.head.weight = self.table.weight

    def forward(self, tokens):
        return self.head(self.mix(self.table(tokens)).tanh())


def round_trip(what, command, work, model, fresh, given):
    """Whether Weft computes what `model` does, and so does `fresh` with the saved weights."""
    save_file({"input": given}, work / "input")
    subprocess.run([*command, work / "input", work / "output", work / "saved"], check=True)
    fresh.load_state_dict(load_file(work / "saved"), strict=True)
    expected = model.eval()(given)
    error = (load_file(work / "output")["output"] - expected).abs().max() / expected.abs().max()
    passed = error < 1e-5 and fresh.eval()(given).equal(expected)
    print(f"{what}: the outputs differ by {error:.1e} of their scale{'' if passed else '  FAILED'}")
    return passed


def compare(program, work):
    published = hf_hub_download(RESNET, "model.safetensors")
    model, fresh = timm.create_model("resnet18"), timm.create_model("resnet18")
    model.load_state_dict(load_file(published))
    images = torch.randn(2, 3, 224, 224)
    yield round_trip(RESNET, [program, "resnet18", published], work, model, fresh, images)

    save_file(model.bfloat16().state_dict(), work / "bf16")
    command = [program, "resnet18", work / "bf16"]
    yield round_trip("the same in bf16", command, work, model.float(), fresh, images)

    model, tokens = Tied(), torch.arange(11)
    save_model(model, str(work / "once"))
    save_file({name: w.clone() for name, w in model.state_dict().items()}, work / "twice")
    for file in ("once", "twice"):
        command = [program, "tied", work / file]
        yield round_trip(f"a tied weight, saved {file}", command, work, model, Tied(), tokens)


def main():
    parser = argparse.ArgumentParser(prog="./dev oracle weights", description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    program = parser.parse_args().build / "tests/weft_oracle_weights"
    with tempfile.TemporaryDirectory() as work, torch.no_grad():
        return 0 if all(list(compare(program, Path(work)))) else 1


if __name__ == "__main__":
    sys.exit(main())
