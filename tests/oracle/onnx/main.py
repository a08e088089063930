"""Checks weft::onnx against ONNX's node tests, ONNX Runtime and PyTorch."""

import argparse
import sys
import tempfile
from pathlib import Path

import fine_tuning
import node_tests
import older_opsets
import real_models
import saved_files
from program import Program

PARTS = {
    "nodes": node_tests.check,
    "opsets": older_opsets.check,
    "saved": saved_files.check,
    "large": saved_files.check_large,
    "models": real_models.check,
    "finetune": fine_tuning.check,
}


def main():
    parser = argparse.ArgumentParser(prog="./dev oracle onnx", description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--part", choices=PARTS, help="by default, all")
    parser.add_argument("--only", default="", help="a pattern for the names of the cases")
    parser.add_argument("--verbose", action="store_true", help="say why cases are refused")
    flags = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        program = Program(flags.build / "tests/onnx/weft_oracle_onnx", Path(work))
        parts = [PARTS[flags.part]] if flags.part else PARTS.values()
        results = [check(program, flags.only, flags.verbose) for check in parts]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
