"""Gives the files that Weft saves to ONNX's checker and to ONNX Runtime."""

import collections
import re

import onnx
from onnxruntime.capi import onnxruntime_pybind11_state as runtime_errors
from program import difference, in_onnx_runtime, numbered

TOLERANCES = {"f16": 1e-2, "f32": 2e-5, "f64": 1e-7, "dynamic": 2e-5, "model": 2e-5}


def largest_difference(model):
    onnx.checker.check_model(model, full_check=True)
    # The terms are near 1, even where they cancel.
    return max(
        difference(
            in_onnx_runtime(model, numbered(feeds)), numbered(feeds.with_suffix(".results")), 1
        )
        for feeds in model.parent.glob(f"{model.stem}.*.feeds")
    )


def outcome_of(model):
    kind = model.stem.split("-")[0]
    try:
        error = largest_difference(model)
    except runtime_errors.NotImplemented as missing:
        return "lack a kernel in ONNX Runtime" if kind == "f64" else "FAILED", str(missing)
    except Exception as fault:
        return "FAILED", str(fault)
    return ("agree", "") if error <= TOLERANCES[kind] else ("FAILED", f"off by {error:.1e}")


def check(program, only, verbose):
    folder = program.work / "graphs"
    folder.mkdir()
    program.tell("graphs", folder)
    counts = collections.defaultdict(collections.Counter)
    for path in sorted([*folder.glob("*.onnx"), *folder.glob("*.refused")]):
        if not re.search(only, path.stem):
            continue
        is_refused = path.suffix == ".refused"
        outcome, reason = ("are refused", path.read_text()) if is_refused else outcome_of(path)
        counts[path.stem.split("-")[0]][outcome] += 1
        if outcome == "FAILED" or (verbose and reason):
            print(f"{outcome} {path.stem}: {reason}")
    for kind, outcomes in counts.items():
        print(f"saved graphs, {kind}:", ", ".join(f"{n} {what}" for what, n in outcomes.items()))
    return bool(counts) and not any(outcomes["FAILED"] for outcomes in counts.values())


def check_large(program, _only, _verbose):
    model, feeds, results = (program.work / name for name in ("large.onnx", "fed", "expected"))
    program.tell("large", model, feeds, results)
    onnx.checker.check_model(model, full_check=True)
    error = difference(in_onnx_runtime(model, numbered(feeds)), numbered(results))
    reloaded = difference(program.run(model, numbered(feeds)), numbered(results))
    size = sum(path.stat().st_size for path in program.work.glob("large.onnx*"))
    print(f"{size / 1e9:.2f} GB: ONNX Runtime differs by {error:.1e}, and Weft by {reloaded:.1e}")
    return max(error, reloaded) <= TOLERANCES["model"]
