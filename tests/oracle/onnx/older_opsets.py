"""Restates each node test in the older opsets of its op, and compares Weft with ONNX Runtime."""

import collections
import contextlib

import onnx
from node_tests import cases_of, fault_in
from program import RefusedError, in_onnx_runtime

OLDEST = 7


def opsets_of(op):
    schemas = onnx.defs.get_all_schemas_with_history()
    return sorted({max(x.since_version, OLDEST) for x in schemas if x.name == op and not x.domain})


def restated(model, opset, feeds):
    """Its later inputs become the attributes that they once were."""
    node = model.graph.node[0]
    schema = onnx.defs.get_schema(node.op_type, opset)
    names = [port.name for port in onnx.defs.get_schema(node.op_type).inputs]
    older = onnx.ModelProto()
    older.CopyFrom(model)
    older.opset_import[0].version, older.ir_version = opset, 8
    values = dict(zip((port.name for port in model.graph.input), feeds, strict=True))
    kept = len(node.input)
    while kept > max(schema.max_input, 1):
        kept -= 1
        name = {"constant_value": "value", "K": "k"}.get(names[kept], names[kept])
        if node.input[kept] and name in schema.attributes:
            value = values[node.input[kept]].flatten().tolist()
            is_list = schema.attributes[name].type.name.endswith("S")
            older.graph.node[0].attribute.append(
                onnx.helper.make_attribute(name, value if is_list else value[0])
            )
    del older.graph.node[0].input[kept:]
    for port in older.graph.output:
        for length in port.type.tensor_type.shape.dim:
            length.Clear()
    return older


def outcome_of(program, case, opset, feeds, stated):
    path, expected = program.work / "model", None
    with contextlib.suppress(Exception):
        onnx.save(restated(case.model, opset, feeds), path)
        onnx.checker.check_model(path, full_check=True)
        expected = in_onnx_runtime(path, feeds)
    if expected is None:
        return "are not valid there, or do not run in ONNX Runtime", ""
    try:
        actual = program.run(path, feeds)
    except RefusedError as error:
        return "are refused", str(error)
    fault = fault_in(actual, expected, case)
    if fault and not fault_in(actual, stated, case):
        return "give the test's own value where ONNX Runtime does not", fault
    if fault and (case.model.graph.node[0].op_type, opset) == ("OneHot", 9):
        return "follow the rule that a negative index is out of range, which it does not", fault
    return ("FAILED", fault) if fault else ("agree", "")


def check(program, only, verbose):
    counts = collections.Counter()
    for case, feeds, stated in cases_of(only):
        nodes = case.model.graph.node
        if len(nodes) > 1 or nodes[0].domain:
            continue
        for opset in opsets_of(nodes[0].op_type)[:-1]:
            outcome, reason = outcome_of(program, case, opset, feeds, stated)
            counts[outcome] += 1
            if outcome == "FAILED" or (verbose and reason):
                print(f"{outcome}: {case.name} in opset {opset}: {reason}", flush=True)
    print(
        "In older opsets:", *(f"{count} {what}" for what, count in counts.most_common()), sep="\n  "
    )
    return counts["agree"] > 0 and not counts["FAILED"]
