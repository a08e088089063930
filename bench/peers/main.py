"""Times workloads in one peer, one JSON line each. It skips those that it is not entered for.

usage: python -m peers.main {torch,torch-compile,jax,onnxruntime,openvino} [WORKLOAD ...]
"""

import json
import os
import sys
from collections.abc import Callable
from typing import Any

from peers.peers import MODELS, REDUCTIONS, Jax, Run, Torch, measure, normal
from peers.real import REAL
from peers.science import SCIENCE
from peers.transforms import TRANSFORMS

LIBRARIES: dict[str, Callable[[], Any]] = {
    "torch": lambda: Torch(compiled=False),
    "torch-compile": lambda: Torch(compiled=True),
    "jax": Jax,
    "onnxruntime": lambda: None,
    "openvino": lambda: None,
}
# The workloads that each peer has its own form of.
WRITTEN_OUT = TRANSFORMS | SCIENCE | REAL


def maker_of(name: str, peer: str) -> Callable[[Any], Run] | None:
    if name in WRITTEN_OUT:
        return WRITTEN_OUT[name].get(peer)
    if peer in ("onnxruntime", "openvino"):
        return None
    if name in MODELS:
        return lambda lib: lib.training_step(name)
    if name in REDUCTIONS:
        op, shape, axes = REDUCTIONS[name]
        return lambda lib: lib.reduction(op, normal(*shape), axes)
    return None


def main() -> None:
    if len(sys.argv) < 2 or sys.argv[1] not in LIBRARIES:
        sys.exit(__doc__)
    peer = sys.argv[1]
    for name in sys.argv[2:] or (*MODELS, *WRITTEN_OUT, *REDUCTIONS):
        if make := maker_of(name, peer):
            figures = measure(make(LIBRARIES[peer]()), float(os.environ.get("PEER_SECONDS", 1.5)))
            print(json.dumps({"peer": peer, "workload": name, **figures}), flush=True)


if __name__ == "__main__":
    main()
