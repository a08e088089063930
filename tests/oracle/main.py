"""Compares Weft's values and gradients with NumPy's, PyTorch's and JAX's on seeded random cases.

Each *_cases.py beside this file draws the cases of some ops, and a table in driver.h runs them.
"""

import argparse
import importlib
import sys
import warnings
import zlib
from pathlib import Path

import jax
import numpy as np
import torch
from harness import GENERATORS, Draw, Driver


def main():
    for module in sorted(Path(__file__).parent.glob("*_cases.py")):
        importlib.import_module(module.stem)
    parser = argparse.ArgumentParser(prog="./dev oracle", description=__doc__)
    parser.add_argument("ops", nargs="*", help="default: all")
    parser.add_argument("--cases", type=int, default=200, help="for each op (default: 200)")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if unknown := set(args.ops) - set(GENERATORS):
        parser.error(f"no op {', '.join(unknown)}; there are {', '.join(GENERATORS)}")

    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    print(f"NumPy {np.__version__}, PyTorch {torch.__version__}, JAX {jax.__version__}")
    driver = Driver(args.build / "tests/weft_oracle")
    names = args.ops or list(GENERATORS)
    failed = 0
    for name in names:
        seeds = ([args.seed, zlib.crc32(name.encode()), case] for case in range(args.cases))
        faults = [fault for seed in seeds if (fault := driver.check(name, Draw(seed)))]
        failed += len(faults)
        if faults:
            print(f"{name}: {len(faults)} differ, among them", *faults[:3], sep="\n  ")
    print(f"{len(names)} ops; {driver.gradient_cases} cases with gradients, ", end="")
    print(f"{driver.error_cases} that must be errors")
    print(f"{len(names) * args.cases - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
