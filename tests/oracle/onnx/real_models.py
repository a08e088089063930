"""Compares exported models with ONNX Runtime, and their gradients with PyTorch."""

import copy
import math
import re

import onnx
import torch
import transformers
from architectures import FURTHER, PUBLISHED, tokens
from exports import EXPORTERS, built, exported
from huggingface_hub import hf_hub_download
from program import CrashedError, RefusedError, difference, in_onnx_runtime, to_torch

TOLERANCE = 1e-3
NOT_EXPORTED = {("t5", "dynamo")}  # PyTorch itself fails on it.


def compare_outputs(program, path, draw):
    """Of the file, and of the copy that Weft saves, at other sizes than the export's."""
    resaved = program.work / "copy.onnx"
    program.tell("resave", path, resaved)
    onnx.checker.check_model(resaved, full_check=True)
    loaded, saved = 0, 0
    for feeds in (draw(3, 13), draw(1, 6)):
        expected = in_onnx_runtime(path, feeds)
        loaded = max(loaded, difference(program.run(path, feeds), expected))
        saved = max(saved, difference(in_onnx_runtime(resaved, feeds), expected))
    return {"outputs": loaded, "saved again": saved}


def shares_of(name, parameter, stored, gradients):
    """The gradients at the file's copies of a parameter. A tied weight may be stored twice."""
    shares = [gradients[name]] if name in stored and stored[name].equal(parameter) else []
    if parameter.dim() == 2:
        shares += [
            gradients[k].T for k, x in stored.items() if x.dim() == 2 and x.T.equal(parameter)
        ]
    return shares


def gap_when_rearranged(parameter, stored, gradients):
    """Reordering gates, or folding in a batch norm, keeps each weight times its gradient."""
    expected = (parameter.detach() * parameter.grad).flatten().sort().values
    products = [x * gradients[key] for key, x in stored.items()]
    products += [direction for x in products if x.dim() == 3 and len(x) == 2 for direction in x]
    candidates = (x.flatten().sort().values for x in products if x.numel() == len(expected))
    gaps = [difference([x], [expected]) for x in candidates]
    return [min(gaps)] if gaps else []


def fill_gradients(model, feeds):
    """Returns the weights of the outputs. In f32, PyTorch may round a relu's input across 0."""
    exact = copy.deepcopy(model).double()
    output = exact(*(x.double() if x.is_floating_point() else x for x in feeds))
    weights = torch.randn(output.shape)
    (output * weights).sum().backward()
    for parameter, wide in zip(model.parameters(), exact.parameters(), strict=True):
        parameter.grad = None if wide.grad is None else wide.grad.float()
    return weights


def compare_gradients(program, path, model, feeds):
    weights = fill_gradients(model, feeds)
    gradients = program.gradients(path, feeds, weights)
    stored = {
        x.name: to_torch(onnx.numpy_helper.to_array(x))
        for x in onnx.load(path).graph.initializer
        if x.name in gradients
    }
    parameters = {name: x for name, x in model.named_parameters() if x.grad is not None}
    # Some gradients, such as that of the keys' bias, are rounding errors alone.
    least_scale = 1e-2 * max(x.grad.abs().max().item() for x in parameters.values())
    gaps = []
    for name, parameter in parameters.items():
        if shares := shares_of(name, parameter.detach(), stored, gradients):
            gaps.append(difference([sum(shares)], [parameter.grad], least_scale))
        elif parameter.dim() > 1:
            gaps += gap_when_rearranged(parameter, stored, gradients)
    return {
        f"gradients of {len(gaps)} of {len(parameters)} parameters": max(gaps, default=math.inf)
    }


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
    path = exported(name, architecture, exporter)

    def draw(batch, length):
        return list(architecture.draw(batch, length).values())

    def compare():
        errors = compare_outputs(program, path, draw)
        # One relu whose input rounds across 0 moves a gradient by 1e-3, so the median counts.
        model = built(architecture)
        draws = [compare_gradients(program, path, model, draw(2, 7)) for _ in range(3)]
        return errors | sorted(draws, key=lambda gaps: max(gaps.values()))[1]

    return report(f"{name}, {exporter}", compare)


def check_minilm(program):
    path = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")

    def draw(batch, length):
        given = tokens(batch, length)
        return [given["ids"], given["mask"], torch.zeros_like(given["ids"])]

    return report("minilm", lambda: compare_outputs(program, path, draw))


def check(program, only, _verbose):
    transformers.logging.disable_progress_bar()
    results = [check_minilm(program)] if re.search(only, "minilm") else []
    for name, architecture in (PUBLISHED | FURTHER).items():
        for exporter in EXPORTERS:
            if re.search(only, f"{name}, {exporter}") and (name, exporter) not in NOT_EXPORTED:
                results.append(check_export(program, name, architecture, exporter))
    return bool(results) and all(results)
