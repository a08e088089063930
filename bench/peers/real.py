"""The real-size workloads, each in the peers that are entered for it."""

import os
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from peers.peers import RNG, Array, Jax, Run, Torch, dense, normal, stack

THREADS = len(os.sched_getaffinity(0))
LENGTH = 128
LANGUAGE = {  # name: (layers, width, words, batch)
    "gpt2_train": (12, 768, 50257, 2),
    "gpt_wide": (4, 512, 4096, 4),
    "gpt_wide_bf16": (4, 512, 4096, 4),
}
ENCODERS = {"encoder_infer": 128, "encoder_short": 16}  # name: length
IMAGES = {  # name: (batch, side)
    "resnet18_infer": (1, 224),
    **dict.fromkeys(("resnet50", "mobilenet", "vit"), (1, 224)),
    **dict.fromkeys(("resnet50_odd", "mobilenet_odd", "vit_odd"), (3, 177)),
}


def torch_problem(name: str) -> tuple[Any, tuple[Array, ...]]:
    """A module and its inputs. One that is trained returns its loss."""
    import torch
    from peers import networks

    if name in LANGUAGE:
        layers, width, words, batch = LANGUAGE[name]
        body = networks.transformer(layers, width, width // 64, causal=True)
        model = networks.TextModel(body, width, words, LENGTH, in_bf16=name.endswith("bf16"))
        return model, tuple(torch.randint(words, (2, batch, LENGTH)))
    if name in ENCODERS:
        body = networks.transformer(6, 384, 12, causal=False)
        model = networks.TextModel(body, 384, 30522, ENCODERS[name], in_bf16=False)
        return model.eval(), (torch.randint(30522, (1, ENCODERS[name])),)
    batch, side = IMAGES.get(name, (8, 224))
    makers: dict[str, Callable[[], Any]] = {
        "resnet18": partial(networks.resnet, (2, 2, 2, 2), has_bottlenecks=False),
        "resnet50": partial(networks.resnet, (3, 4, 6, 3), has_bottlenecks=True),
        "mobilenet": networks.mobilenet_v2,
        "vit": partial(networks.Vit, side),
    }
    network, images = makers[name.split("_")[0]](), torch.randn(batch, 3, side, side)
    if name in IMAGES:
        return network.eval(), (images,)
    return networks.WithLoss(network), (images, torch.randint(networks.CLASSES, (batch,)))


def torch_step(name: str, lib: Torch) -> Run:
    model, inputs = torch_problem(name)
    run = model
    if lib.compiled:
        lib.t.compiler.reset()
        run = lib.t.compile(model, dynamic=False, options={"freezing": not model.training})
    if not model.training:
        inference: Run = lib.t.no_grad()(lambda: run(*inputs))
        return inference
    if name in LANGUAGE:
        optimizer = lib.t.optim.AdamW(model.parameters(), 1e-4, fused=True)
    else:
        optimizer = lib.t.optim.SGD(model.parameters(), 1e-3, momentum=0.9, fused=True)

    def step() -> None:
        optimizer.zero_grad()
        run(*inputs).backward()
        optimizer.step()

    return step


def exported(name: str, load: Callable[[str], Any]) -> tuple[Any, dict[str, Array]]:
    """What `load` makes of the model's ONNX file, and its feeds."""
    import torch

    model, inputs = torch_problem(name)
    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/model.onnx"
        torch.onnx.export(
            model, inputs, path, input_names=["x"], external_data=False, verbose=False
        )
        return load(path), {"x": inputs[0].numpy()}


def onnxruntime_step(name: str, _: None) -> Run:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = THREADS
    session, feeds = exported(name, lambda path: onnxruntime.InferenceSession(path, options))
    return lambda: session.run(None, feeds)


def openvino_step(name: str, _: None) -> Run:
    import openvino

    # Without the hint it computes in bf16 wherever the processor can.
    settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": THREADS}
    model, feeds = exported(name, lambda path: openvino.Core().compile_model(path, "CPU", settings))
    request = model.create_infer_request()
    return lambda: request.infer(feeds)


def jax_step(name: str, lib: Jax) -> Run:
    layers, width, words, batch = LANGUAGE[name]

    def objective(masters: Sequence[Array], tokens: Array, targets: Array) -> Array:
        p = [w.astype(lib.np.bfloat16) for w in masters] if name.endswith("bf16") else masters
        h = p[0][tokens] + p[1]
        for i in range(4, len(p), 12):
            qkv = lib.linear(lib.norm(h, *p[i : i + 2]), *p[i + 2 : i + 4])
            q, k, v = lib.np.unstack(qkv.reshape(*tokens.shape, 3, -1, 64), axis=2)
            h = h + lib.linear(lib.attend(q, k, v).reshape(h.shape), *p[i + 4 : i + 6])
            h = h + stack(lib, p[i + 8 : i + 12], lib.norm(h, *p[i + 6 : i + 8]), lib.gelu)
        return lib.xent((lib.norm(h, *p[2:4]) @ p[0].T).astype(lib.np.float32), targets)

    norm: list[Array] = [np.ones(width, np.float32), np.zeros(width, np.float32)]
    params = [0.02 * normal(words, width), 0.02 * normal(LENGTH, width), *norm]
    for _ in range(layers):
        params += norm + dense(width, 3 * width) + dense(width, width)
        params += norm + dense(width, 4 * width, width)
    return lib.adam_step(objective, params, list(RNG.integers(0, words, (2, batch, LENGTH))))


def entered(name: str) -> dict[str, Callable[[Any], Run]]:
    steps: dict[str, Callable[[str, Any], Run]] = {"torch": torch_step, "torch-compile": torch_step}
    if name in LANGUAGE:
        steps["jax"] = jax_step
    if name in ENCODERS or name in IMAGES:
        steps |= {"onnxruntime": onnxruntime_step, "openvino": openvino_step}
    return {peer: partial(step, name) for peer, step in steps.items()}


REAL = {name: entered(name) for name in ("resnet18_train", *LANGUAGE, *ENCODERS, *IMAGES)}
