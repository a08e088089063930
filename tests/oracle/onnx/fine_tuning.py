"""Runs the finetune sample, and what it saves in ONNX Runtime."""

import gzip
import subprocess
from pathlib import Path

import numpy as np
import onnx
import torch
from architectures import PUBLISHED
from exports import exported
from program import in_onnx_runtime

DATA = Path("/usr/share/datasets/fashion-mnist")
IMAGES = 1000


def first_test_items(kind, header, *shape):
    data = gzip.decompress((DATA / f"t10k-{kind}-ubyte.gz").read_bytes())
    return torch.tensor(np.frombuffer(data, np.uint8, offset=header).reshape(-1, *shape)[:IMAGES])


def check(program, _only, _verbose):
    model = exported("resnet18", PUBLISHED["resnet18"], "legacy")
    features, saved = onnx.load(model).graph.node[-1].input[0], program.work / "tuned.onnx"
    sample = program.path.parents[2] / "samples/finetune"
    flags = ["--model", model, "--features", features, "--images", str(IMAGES), "--save", saved]
    report = subprocess.run([sample, *flags], check=True, capture_output=True, text=True).stdout
    onnx.checker.check_model(saved, full_check=True)
    batches = first_test_items("images-idx3", 16, 28, 28).split(50)
    classes = torch.cat([in_onnx_runtime(saved, [batch])[0].argmax(1) for batch in batches])
    accuracy = (classes == first_test_items("labels-idx1", 8)).double().mean().item()
    print(report, f"in ONNX Runtime: {accuracy:.4f}", sep="")
    return report.endswith(f"{accuracy:.4f}\n") and accuracy > 0.7
