"""Runs the node tests that the onnx package generates."""

import collections
import dataclasses
import re
import warnings

import numpy as np
import onnx
import torch
from onnx.backend.test.case.node import collect_testcases
from onnx.reference import ReferenceEvaluator
from program import CrashedError, RefusedError, to_torch

DTYPES = {"float16", "bfloat16", "float32", "float64", "uint8", "int32", "int64", "bool"}
LEAST_PASSED = 1100


def as_array(value):
    return onnx.numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else value


def has_weft_dtypes(values):
    return all(isinstance(x, np.ndarray | np.generic) and x.dtype.name in DTYPES for x in values)


def fault_in(actual, expected, case):
    if len(actual) != len(expected):
        return f"{len(actual)} outputs"
    for one, other in zip(actual, expected, strict=True):
        if one.shape != other.shape or one.dtype != other.dtype:
            return f"{one.dtype} {tuple(one.shape)} for {other.dtype} {tuple(other.shape)}"
        # As ONNX's own runner does.
        rtol = max(case.rtol, 2**-6) if one.dtype == torch.bfloat16 else case.rtol
        if not torch.allclose(one.double(), other.double(), rtol, case.atol, equal_nan=True):
            return f"off by {(one.double() - other.double()).abs().max():.2e}"
    return None


def excuse_for(actual, expected, case):
    """Why a result may differ from the expected one. It does not count as passed."""
    feeds = dict(
        zip((port.name for port in case.model.graph.input), case.data_sets[0][0], strict=True)
    )
    evaluated = [to_torch(x) for x in ReferenceEvaluator(case.model).run(None, feeds)]
    if fault_in(actual, evaluated, case) is None:
        return "agree with ONNX's own evaluator, which does not give the expected value either"
    two_places = dataclasses.replace(case, rtol=2**-9)
    if expected[0].dtype == torch.float16 and fault_in(actual, expected, two_places) is None:
        return "are within two last places of f16"
    return None


def outcome_of(program, case, feeds, expected):
    onnx.save(case.model, program.work / "model")
    try:
        actual = program.run(program.work / "model", feeds)
    except RefusedError as error:
        return "are refused", str(error).partition("model': ")[2] or str(error)
    except CrashedError as error:
        return "FAILED", str(error)
    fault = fault_in(actual, expected, case)
    return (excuse_for(actual, expected, case) or "FAILED", fault) if fault else ("pass", "")


def cases_of(only):
    """Those with Weft's dtypes, each with its feeds and its expected results."""
    with warnings.catch_warnings(action="ignore"):
        cases = [case for case in collect_testcases() if re.search(only, case.name)]
    for case in cases:
        feeds, expected = ([as_array(x) for x in values] for values in case.data_sets[0])
        if has_weft_dtypes([*feeds, *expected]):
            yield case, [to_torch(x) for x in feeds], [to_torch(x) for x in expected]


def check(program, only, verbose):
    counts = collections.Counter()
    for case, feeds, expected in cases_of(only):
        outcome, reason = outcome_of(program, case, feeds, expected)
        counts[outcome] += 1
        if outcome == "FAILED" or (verbose and reason):
            print(f"{outcome}: {case.name}: {reason}")
    print(f"{counts.total()} node tests of onnx {onnx.__version__} have Weft's dtypes:")
    for outcome, count in counts.most_common():
        print(f"  {count} {outcome}")
    return not counts["FAILED"] and counts["pass"] >= (1 if only else LEAST_PASSED)
