"""Small ONNX files. Each function gives a whole field, by the numbers of onnx.proto."""

import re
import struct
from pathlib import Path

FLOAT, INT64, BOOL = 1, 7, 9


def varint(value: int) -> bytes:
    value %= 1 << 64
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + varint(value >> 7)


def field(number: int, *values: int | str | bytes) -> bytes:
    encoded = b""
    for value in values:
        if isinstance(value, int):
            encoded += varint(number << 3) + varint(value)
        else:
            data = value.encode() if isinstance(value, str) else value
            encoded += varint(number << 3 | 2) + varint(len(data)) + data
    return encoded


def port(name: str, kind: int, *dims: int) -> bytes:
    shape = field(1, *(field(1, length) for length in dims))
    return field(11, field(1, name) + field(2, field(1, field(1, kind) + field(2, shape))))


def floats(name: str, *dims: int, count: int = 1) -> bytes:
    data = struct.pack(f"<{count}f", *range(1, count + 1))
    return field(5, field(1, *dims) + field(2, FLOAT) + field(8, name) + field(9, data))


def integers(name: str, *values: int) -> bytes:
    return field(5, field(1, len(values)) + field(2, INT64) + field(8, name) + field(7, *values))


def node(op: str, inputs: str, outputs: str, **attributes: int | list[int] | bytes) -> bytes:
    """Each name is one letter, and an attribute of bytes is a graph."""
    message = field(1, *inputs) + field(2, *outputs) + field(4, op)
    for name, value in attributes.items():
        if isinstance(value, list):
            content = field(20, 7) + field(8, *value)
        else:
            kind, number = (2, 3) if isinstance(value, int) else (5, 6)
            content = field(20, kind) + field(number, value)
        message += field(5, field(1, name) + content)
    return field(1, message)


def outputs(names: str) -> bytes:
    return field(12, *(field(1, name) for name in names))


def model(nodes: bytes, opset: int) -> bytes:
    given = port("x", FLOAT, -1, 2, 4, 4) + port("t", FLOAT, -1, 3, 2) + port("c", BOOL)
    given += floats("w", 2, 2, 1, 1, count=4) + floats("v", 2, count=2) + floats("s")
    given += floats("r", 1, 4, 2, count=8) + floats("q", 1, 4, 1, count=4)
    given += integers("i", 1) + integers("j", 0, -1) + integers("k", 1, 2, 4, 4)
    return field(7, nodes + given + outputs("y")) + field(8, field(2, opset))


def op_names() -> list[str]:
    sources = (Path(__file__).parents[2] / "onnx/load/ops").glob("*.cpp")
    return sorted(
        {op for path in sources for op in re.findall(r'\{"([A-Z]\w+)",', path.read_text())}
    )


def onnx_files() -> list[bytes]:
    step = port("n", INT64) + port("g", BOOL) + port("a", FLOAT) + node("Exp", "a", "b")
    side = node("Neg", "x", "b") + outputs("b")
    row = port("a", FLOAT) + port("b", FLOAT) + node("Add", "ab", "d") + outputs("dd")
    sizes = node("Shape", "x", "a") + node("Gather", "ai", "b") + node("Concat", "bj", "d", axis=0)
    scores = node("MatMul", "xx", "a") + node("Div", "as", "b") + node("Softmax", "b", "d")
    windows = {"kernel_shape": [2, 2], "strides": [1, 2], "pads": [0, 1, 1, 1], "dilations": [1, 1]}
    graphs = [
        node("Loop", "icx", "yz", body=step + outputs("gbb")),
        node("If", "c", "y", then_branch=side, else_branch=side),
        node("Scan", "vt", "zy", body=row, num_scan_inputs=1),
        sizes + node("Reshape", "xd", "y"),
        scores + node("MatMul", "dx", "y"),
        node("LSTM", "trq", "yz", hidden_size=1),
        node("BatchNormalization", "xvvvv", "y"),
        node("Cast", "x", "y", to=INT64),
        node("Split", "x", "yz", axis=1, num_outputs=2),
        node("ConvTranspose", "xw", "y", strides=[2, 2], output_padding=[1, 1], group=1),
        *(node(op, "x", "y", **windows) for op in ("MaxPool", "AveragePool", "LpPool")),
    ]
    operands = ("x", "xx", "xi", "xk", "xwv", "xii", "xxx")
    plain = [node(op, inputs, "y") for op in op_names() for inputs in operands]
    return [model(graph, opset) for graph in graphs for opset in (11, 23)] + [
        model(graph, 23) for graph in plain
    ]
