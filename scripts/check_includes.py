#!/usr/bin/env python3
"""Checks that includes point only the way that docs/architecture.md allows."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# The arrows are transitive. A file belongs to the deepest folder that is listed here.
ARROWS: dict[str, set[str]] = {
    "graph": set(),
    "ops": {"graph"},
    "autodiff": {"ops"},
    "transforms": {"autodiff"},
    "solvers": {"transforms", "runtime"},
    "nn": {"transforms"},
    "io": {"graph"},
    "inspect": {"transforms", "runtime"},
    "onnx": {"onnx/load", "onnx/save"},
    "onnx/format": {"io"},
    "onnx/load": {"onnx/format", "transforms", "runtime"},
    "onnx/save": {"onnx/format", "transforms", "runtime"},
    "runtime": {"runtime/execution"},
    "runtime/ir": {"graph"},
    "runtime/ranks": {"runtime/ir"},
    "runtime/lower": {"runtime/ranks"},
    "runtime/passes": {"runtime/ir"},
    "runtime/backend": {"runtime/ir"},
    "runtime/cpu": {"runtime/backend", "runtime/ranks"},
    "runtime/cuda": {"runtime/backend", "runtime/ranks"},
    "runtime/mpi": {"runtime/backend", "runtime/ranks"},
    "runtime/execution": {"runtime/lower", "runtime/passes", "runtime/cpu"},
}
PRIVATE_TO: dict[str, tuple[str, ...]] = {
    "Eigen/": ("runtime/cpu/", "ops/linalg/factorisations.cpp"),
    "LBFGS": ("solvers/lbfgs.cpp",),
    "unsupported/Eigen/": ("runtime/cpu/",),
    "Random123/": ("runtime/cpu/",),
    "xbyak/": ("runtime/cpu/generator/",),
    **dict.fromkeys(("cuda", "cublas", "cudnn", "cub/", "nvrtc", "nccl"), ("runtime/cuda/",)),
    "mpi.h": ("runtime/mpi/",),
    "protozero/": ("onnx/format/",),
    "zlib.h": ("io/",),
    "zip.h": ("io/npz.cpp",),
    "nlohmann/": ("io/",),
}


def includes(path: Path) -> list[str]:
    return re.findall(r'^\s*#\s*include\s*[<"]([^>"]+)', path.read_text(), re.MULTILINE)


def layer_of(file: str) -> str:
    return max((folder for folder in ARROWS if file.startswith(f"{folder}/")), key=len, default="")


def reachable_from(layer: str) -> set[str]:
    return {layer}.union(*(reachable_from(below) for below in ARROWS[layer]))


def may_include(file: str, header: str, public: set[str]) -> bool:
    # The runtime's public headers hold plain types, which all of its subfolders use.
    if file.startswith("runtime/") and layer_of(header) == "runtime" and header in public:
        return True
    if header == "onnx.h":
        return file.startswith(("onnx/load/", "onnx/save/"))
    return layer_of(header) in reachable_from(layer_of(file))


def faults(root: Path) -> Iterator[str]:
    public = {name.removeprefix("weft/") for name in includes(root / "weft.h")}
    for folder in (layer for layer in ARROWS if "/" not in layer):
        for path in sorted((root / folder).rglob("*")):
            if path.suffix not in (".h", ".cpp", ".cu"):
                continue
            file = path.relative_to(root).as_posix()
            for name in includes(path):
                own = name.removeprefix("weft/")
                is_standard = re.fullmatch(r"[a-z_]+", name)
                if ".." in name or (own != name and not may_include(file, own, public)):
                    yield f"{file}: {layer_of(file)}/ may not include {name}"
                if file in public and not is_standard and own not in public:
                    yield f"{file}: a public header may not include {name}"
                for library, homes in PRIVATE_TO.items():
                    if name.startswith(library) and not file.startswith(homes):
                        yield f"{file}: only {' and '.join(homes)} may include {name}"


if __name__ == "__main__":
    found = list(faults(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent.parent))
    sys.exit("\n".join(found) if found else 0)
