#!/usr/bin/env python3
"""Checks that includes point only the way that docs/architecture.md allows."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

MAY_INCLUDE = {
    "graph": {"graph"},
    "ops": {"graph", "ops"},
    "runtime": {"graph", "runtime"},
    "autodiff": {"graph", "ops", "autodiff"},
    "nn": {"graph", "ops", "autodiff", "nn"},
    "io": {"graph", "io"},
    "inspect": {"graph", "ops", "runtime", "autodiff", "inspect"},
}
PRIVATE_TO = {
    "Eigen/": "runtime/cpu/",
    "unsupported/Eigen/": "runtime/cpu/",
    "Random123/": "runtime/cpu/",
    **dict.fromkeys(("cuda", "cublas", "cub/", "nvrtc", "nccl"), "runtime/cuda/"),
    "mpi.h": "runtime/mpi/",
    "zlib.h": "io/",
    "nlohmann/": "io/",
}


def includes(path: Path) -> list[str]:
    return re.findall(r'^\s*#\s*include\s*[<"]([^>"]+)', path.read_text(), re.MULTILINE)


def faults(root: Path) -> Iterator[str]:
    public = {name.removeprefix("weft/") for name in includes(root / "weft.h")}
    for folder, allowed in MAY_INCLUDE.items():
        for path in sorted([*(root / folder).rglob("*.h"), *(root / folder).rglob("*.cpp")]):
            file = path.relative_to(root).as_posix()
            for name in includes(path):
                own = name.removeprefix("weft/")
                is_standard = re.fullmatch(r"[a-z_]+", name)
                if ".." in name or (own != name and own.split("/")[0] not in allowed):
                    yield f"{file}: {folder}/ may not include {name}"
                if file in public and not is_standard and own not in public:
                    yield f"{file}: a public header may not include {name}"
                for library, home in PRIVATE_TO.items():
                    if name.startswith(library) and not file.startswith(home):
                        yield f"{file}: only {home} may include {name}"


if __name__ == "__main__":
    found = list(faults(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent.parent))
    sys.exit("\n".join(found) if found else 0)
