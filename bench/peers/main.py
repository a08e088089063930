"""Times workloads in one peer, one JSON line each.

usage: python -m peers.main {torch,torch-compile,jax} [WORKLOAD ...]
"""

import json
import os
import sys

from peers.peers import MODELS, REDUCTIONS, Jax, Torch, measure, normal
from peers.science import SCIENCE
from peers.transforms import TRANSFORMS

# The workloads that each peer has its own form of.
WRITTEN_OUT = TRANSFORMS | SCIENCE


def main() -> None:
    if len(sys.argv) < 2 or sys.argv[1] not in ("torch", "torch-compile", "jax"):
        sys.exit(__doc__)
    peer = sys.argv[1]
    lib = Jax() if peer == "jax" else Torch(compiled=peer == "torch-compile")
    for name in sys.argv[2:] or (*MODELS, *WRITTEN_OUT, *REDUCTIONS):
        if name in MODELS:
            run = lib.training_step(name)
        elif name in WRITTEN_OUT:
            if peer not in WRITTEN_OUT[name]:
                continue
            run = WRITTEN_OUT[name][peer](lib)
        else:
            op, shape, axes = REDUCTIONS[name]
            run = lib.reduction(op, normal(*shape), axes)
        figures = measure(run, float(os.environ.get("PEER_SECONDS", 1.5)))
        print(json.dumps({"peer": peer, "workload": name, **figures}), flush=True)


if __name__ == "__main__":
    main()
