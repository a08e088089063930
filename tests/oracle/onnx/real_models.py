"""Compares exported models with ONNX Runtime, and their gradients with PyTorch."""

import os
import re
from pathlib import Path

import onnx
import torch
from architectures import FURTHER, PUBLISHED, tokens
from exports import EXPORTERS, built, exported
from huggingface_hub import hf_hub_download
from program import CrashedError, RefusedError, difference, in_onnx_runtime

TOLERANCE = 1e-3
NOT_EXPORTED = {("t5", "dynamo")}  # PyTorch itself fails on it.
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "weft/onnx"


def compare_outputs(program, path, draw):
    """Of the file, and of the copy that Weft saves, at other sizes than the export's."""
    copy = program.work / "copy.onnx"
    program.tell("resave", path, copy)
    onnx.checker.check_model(copy, full_check=True)
    loaded, saved = 0, 0
    for feeds in (draw(3, 13), draw(1, 6)):
        expected = in_onnx_runtime(path, feeds)
        loaded = max(loaded, difference(program.run(path, feeds), expected))
        saved = max(saved, difference(in_onnx_runtime(copy, feeds), expected))
    return {"outputs": loaded, "saved again": saved}


def compare_gradients(program, path, model, feeds):
    """Exporters rename, transpose and fold weights, so each gradient is matched by its elements."""
    output = model(*feeds)
    weights = torch.randn_like(output)
    (output * weights).sum().backward()
    actual = program.gradients(path, feeds, weights)
    initializers = onnx.load(path).graph.initializer
    stored = {x.name: torch.tensor(onnx.numpy_helper.to_array(x)) for x in initializers if x.name in actual}
    scale = max(p.grad.abs().max().item() for p in model.parameters() if p.grad is not None)
    largest, matched = 0, 0
    for name, parameter in model.named_parameters():
        if parameter.grad is None:
            continue
        found = gradient_of(name, parameter.detach(), stored, actual)
        if found is not None:
            matched += 1
            floor = max(parameter.grad.abs().max().item(), 1e-2 * scale)
            largest = max(largest, (found - parameter.grad).abs().max().item() / floor)
    return {f"gradients of {matched} parameters": largest if matched else float("inf")}


def gradient_of(name, parameter, stored, gradients):
    if name in gradients and gradients[name].shape == parameter.shape:
        return gradients[name] if stored.get(name, parameter).equal(parameter) else None
    if parameter.dim() == 2:
        for key, value in stored.items():
            if value.dim() == 2 and value.T.equal(parameter):
                return gradients[key].T
    return None


def report(name, compare):
    try:
        errors = compare()
    except (RefusedError, CrashedError) as error:
        print(f"FAILED {name}: {error}", flush=True)
        return False
    passed = max(errors.values()) <= TOLERANCE
    figures = ", ".join(f"{what} {error:.1e}" for what, error in errors.items())
    print(f"{'' if passed else 'FAILED '}{name}: {figures}", flush=True)
    return passed


def check_export(program, name, architecture, exporter):
    path = exported(name, architecture, exporter, CACHE)

    def draw(batch, length):
        return list(architecture.draw(batch, length).values())

    def compare():
        errors = compare_outputs(program, path, draw)
        return errors | compare_gradients(program, path, built(architecture), draw(2, 7))

    return report(f"{name}, {exporter}", compare)


def check_minilm(program):
    path = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")

    def draw(batch, length):
        given = tokens(batch, length)
        return [given["ids"], given["mask"], torch.zeros_like(given["ids"])]

    return report("minilm", lambda: compare_outputs(program, path, draw))


def check(program, only, _verbose):
    CACHE.mkdir(parents=True, exist_ok=True)
    results = [check_minilm(program)] if re.search(only, "minilm") else []
    for name, architecture in (PUBLISHED | FURTHER).items():
        for exporter in EXPORTERS:
            if re.search(only, f"{name}, {exporter}") and (name, exporter) not in NOT_EXPORTED:
                results.append(check_export(program, name, architecture, exporter))
    return bool(results) and all(results)
