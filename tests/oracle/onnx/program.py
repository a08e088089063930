"""Talks to run.cpp, and compares what it gives."""

import subprocess

import numpy as np
import onnxruntime
import safetensors.torch
import torch


class RefusedError(Exception):
    pass


class CrashedError(Exception):
    pass


def to_torch(array):
    array = np.asarray(array).copy()
    if array.dtype.name == "bfloat16":
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)


def numbered(path):
    tensors = safetensors.torch.load_file(path)
    return [tensors[str(index)] for index in range(len(tensors))]


def in_onnx_runtime(model, feeds):
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(model, options)
    named = {port.name: x.numpy() for port, x in zip(session.get_inputs(), feeds, strict=True)}
    return [to_torch(result) for result in session.run(None, named)]


def difference(actual, expected, least_scale=1e-30):
    """The largest over all tensors, each as a share of its largest finite element."""
    largest = 0.0
    for one, other in zip(actual, expected, strict=True):
        if one.shape != other.shape or one.dtype != other.dtype:
            return np.inf
        if one.numel() > 0:
            a, b = one.double(), other.double()
            gaps = torch.where((a == b) | (a.isnan() & b.isnan()), 0, (a - b).abs())
            scale = max(b.nan_to_num(0, 0, 0).abs().max().item(), least_scale)
            largest = max(largest, gaps.nan_to_num(np.inf, np.inf).max().item() / scale)
    return largest


class Program:
    def __init__(self, path, work):
        self.path, self.work, self.process = path, work, None

    def tell(self, *words):
        if self.process is None:
            pipe = subprocess.PIPE
            self.process = subprocess.Popen([self.path], stdin=pipe, stdout=pipe, text=True)
        print(*words, sep="\t", file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline().strip()
        if not answer:
            status, self.process = self.process.wait(), None
            raise CrashedError(f"it ended with {status}")
        if answer != "ok":
            raise RefusedError(answer)

    def call(self, command, model, feeds, **more):
        named = {str(index): x.contiguous() for index, x in enumerate(feeds)}
        safetensors.torch.save_file(named | more, self.work / "feeds")
        self.tell(command, model, self.work / "feeds", self.work / "results")
        return self.work / "results"

    def run(self, model, feeds):
        return numbered(self.call("run", model, feeds))

    def gradients(self, model, feeds, weights):
        return safetensors.torch.load_file(self.call("gradients", model, feeds, weights=weights))
