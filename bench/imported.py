"""Times imported ONNX models beside the same ones written by hand, ONNX Runtime and OpenVINO.

usage: imported.py PROGRAM

Each run is a fresh process, and the four take turns.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

ROUNDS = 7
THREADS = len(os.sched_getaffinity(0))
Model = Callable[[list[Any]], object]


def onnx_runtime() -> Callable[[str], Model]:
    import onnxruntime

    def load(path: str) -> Model:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = THREADS
        session = onnxruntime.InferenceSession(path, options)
        names = [port.name for port in session.get_inputs()]
        return lambda feeds: session.run(None, dict(zip(names, feeds, strict=True)))

    return load


def open_vino() -> Callable[[str], Model]:
    # Without this module it sends no usage statistics.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    import openvino

    settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": THREADS}
    return lambda path: openvino.Core().compile_model(path, "CPU", settings)


PEERS = {"ONNX Runtime": onnx_runtime, "OpenVINO": open_vino}


def time_peer(peer: str, path: str, tokens: int) -> None:
    """Prints what imported_main.cpp does, but for the memory. Importing the peer is not counted."""
    load = PEERS[peer]()
    image, text = np.ones((1, 3, 224, 224), np.float32), np.ones((1, tokens), np.int64)
    feeds: list[Any] = [text] * 3 if tokens else [image]
    start = time.perf_counter()
    model = load(path)
    model(feeds)
    first, calls = time.perf_counter() - start, []
    while (before := time.perf_counter()) < start + first + 1:
        model(feeds)
        calls.append(time.perf_counter() - before)
    print(first, statistics.median(calls), 0)


def export_resnet(path: str) -> None:
    import timm
    import torch

    model = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    torch.onnx.export(model, (torch.ones(1, 3, 224, 224),), path, dynamo=False)


def figures_of(command: list[str]) -> list[float]:
    report = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return [float(word) for word in report.split()]


def compare(program: str, name: str, path: str, tokens: int) -> None:
    commands = {"imported": [program, path], "by hand": [program, name]}
    commands |= {peer: [sys.executable, __file__, peer, path] for peer in PEERS}
    rounds = [
        {who: figures_of([*command, str(tokens)]) for who, command in commands.items()}
        for _ in range(ROUNDS)
    ]
    share = max(runs["imported"][2] for runs in rounds) / Path(path).stat().st_size
    given = f"{tokens} tokens" if tokens else "one image"
    print(f"{name}, {given}: {share:.2f} times the file in memory")
    for who in commands:
        cells = []
        for column, what in enumerate(("first result", "call")):
            median = 1e3 * statistics.median(runs[who][column] for runs in rounds)
            ratios = sorted(runs[who][column] / runs["imported"][column] for runs in rounds)
            spread = f"{statistics.median(ratios):.2f}x ({ratios[0]:.2f} to {ratios[-1]:.2f})"
            cells.append(f"{what} {median:7.1f} ms, {spread}")
        print(f"  {who:13}", *cells, sep="   ", flush=True)


def main(program: str) -> None:
    from huggingface_hub import hf_hub_download

    minilm = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    for tokens in (16, 128):
        compare(program, "minilm", minilm, tokens)
    with tempfile.TemporaryDirectory() as work:
        # In a process of its own, since a child's peak memory starts from its parent's.
        subprocess.run(
            [sys.executable, __file__, "export", f"{work}/model.onnx"],
            check=True,
            capture_output=True,
        )
        compare(program, "resnet18", f"{work}/model.onnx", 0)


if __name__ == "__main__":
    if sys.argv[1] in PEERS:
        time_peer(sys.argv[1], sys.argv[2], int(sys.argv[3]))
    elif sys.argv[1] == "export":
        export_resnet(sys.argv[2])
    else:
        main(sys.argv[1])
