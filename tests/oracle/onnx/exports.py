"""Exports the architectures with both of PyTorch's exporters, into a cache."""

import contextlib
import io
import logging
import os
import warnings
from pathlib import Path

import torch

EXPORTERS = ("legacy", "dynamo")
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "weft/onnx"


def built(architecture):
    torch.manual_seed(0)
    model = architecture.build().eval()
    # As after training. An exporter would store all fresh gains as one tensor.
    for parameter in model.parameters():
        if parameter.min() == parameter.max():
            parameter.data += 0.1 * torch.randn_like(parameter)
    return model


def exported(name, architecture, exporter):
    CACHE.mkdir(parents=True, exist_ok=True)
    path = CACHE / f"{name}.{exporter}.onnx"
    if path.exists():
        return path
    given = architecture.draw(2, 9)
    axes = {0: "batch", 1: "length"} if architecture.has_length else {0: "batch"}
    if exporter == "legacy":
        dynamic = {"dynamic_axes": dict.fromkeys([*given, "output"], axes), "opset_version": 14}
    else:
        dynamic = {"dynamic_shapes": [dict.fromkeys(axes, torch.export.Dim.DYNAMIC) for _ in given]}
    logging.disable(logging.WARNING)
    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
        torch.onnx.export(
            built(architecture),
            tuple(given.values()),
            path,
            input_names=list(given),
            output_names=["output"],
            dynamo=exporter == "dynamo",
            **dynamic,
        )
    return path
