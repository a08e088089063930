#!/usr/bin/env python3
"""Runs clang-tidy over a build's sources: tidy.py BUILD_FOLDER [FILE ...]

Unlike run-clang-tidy, it copes with a build that uses GCC's precompiled headers.
"""

import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
GCC_ONLY = re.compile(r"-fsched.*|-Winvalid-pch")


def flags_of(command: str) -> tuple[str, ...]:
    """The flags without the compiler, the files and GCC's precompiled header."""
    words = iter(shlex.split(command)[1:])
    flags = []
    for word in words:
        if word in ("-o", "-c", "-include", "-Xclang"):
            next(words)
        elif not GCC_ONLY.fullmatch(word):
            flags.append(word)
    return tuple(flags)


def tidy(file: Path, flags: tuple[str, ...]) -> str:
    command = ["clang-tidy", "--quiet", f"--config-file={ROOT}/.clang-tidy", str(file)]
    run = subprocess.run([*command, "--", *flags], capture_output=True, text=True, check=False)
    return "" if run.returncode == 0 else run.stdout + run.stderr


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    wanted = {Path(name).resolve() for name in sys.argv[2:]}
    jobs = []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        file = Path(entry["file"])
        is_ours = file.is_relative_to(ROOT) and not file.is_relative_to(build)
        if is_ours and (not wanted or file in wanted):
            jobs.append((file, flags_of(entry["command"])))
    jobs.sort(key=lambda job: -job[0].stat().st_size)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        reports = [report for report in pool.map(lambda job: tidy(*job), jobs) if report]
    print(*reports, sep="", end="")
    return 1 if reports or not jobs else 0


if __name__ == "__main__":
    sys.exit(main())
