#!/usr/bin/env python3
"""Runs clang-tidy over a build's sources: tidy.py BUILD_FOLDER [FILE ...]

Most of clang-tidy's time goes to the standard headers, so neighbouring files are checked as one
text. If that finds anything, be it only a clash between them, each is checked again by itself.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
GCC_ONLY = re.compile(r"-fsched.*|-Wno-maybe-uninitialized")
# What a line at the left margin declares, apart from tests, namespaces and members.
DECLARED = re.compile(
    r"^(?! |TEST|INSTANTIATE|namespace|template|using namespace)"
    r"(?:(?:class|struct|enum class) (\w+)|[\w:<>, *&]+ (\w+)(?: =|\(|\{))",
    re.MULTILINE,
)
UNNAMED_NAMESPACE = re.compile(r"^namespace \{$.*?^\}  // namespace$", re.MULTILINE | re.DOTALL)
INCLUDES_A_NEIGHBOUR = re.compile(r'^#include "([^/]+"|\.\./)', re.MULTILINE)
MAX_JOINED = 48


@dataclass
class Batch:
    flags: tuple[str, ...]
    folder: Path
    files: list[Path] = field(default_factory=list)
    names: set[str] = field(default_factory=set)


def flags_of(command: str) -> tuple[str, ...]:
    """The flags without the compiler, the files and those that only GCC has."""
    words = iter(shlex.split(command)[1:])
    flags = []
    for word in words:
        if word in ("-o", "-c"):
            next(words)
        elif not GCC_ONLY.fullmatch(word):
            flags.append(word)
    return tuple(flags)


def tidy(file: Path, flags: tuple[str, ...]) -> str:
    command = ["clang-tidy", "--quiet", f"--config-file={ROOT}/.clang-tidy", str(file)]
    run = subprocess.run([*command, "--", *flags], capture_output=True, text=True, check=False)
    return "" if run.returncode == 0 else run.stdout + run.stderr


def local_names(text: str) -> set[str]:
    """Those that another file may declare too."""
    local = "\n".join(UNNAMED_NAMESPACE.findall(text))
    return {"".join(match) for match in DECLARED.findall(local)}


def unit_folder(file: Path) -> Path:
    """The folder whose files the build compiles together."""
    parts = file.relative_to(ROOT).parent.parts
    return Path(*parts[: 2 if parts[0] == "tests" else 1])


def batches_of(jobs: list[tuple[Path, tuple[str, ...]]]) -> list[Batch]:
    batches: list[Batch] = []
    for file, flags in jobs:
        text = file.read_text(encoding="utf-8")
        if INCLUDES_A_NEIGHBOUR.search(text):
            flags = (*flags, f"-iquote{file.parent}")
        names, folder = local_names(text), unit_folder(file)
        fitting = (
            b
            for b in batches
            if (b.flags, b.folder) == (flags, folder)
            and len(b.files) < MAX_JOINED
            and not b.names & names
        )
        batch = next(fitting, None)
        if batch is None:
            batches.append(batch := Batch(flags, folder))
        batch.files.append(file)
        batch.names |= names
    return sorted(batches, key=lambda batch: -len(batch.files))


def joined_text(files: list[Path]) -> bytes:
    """Each main gets a name of its own. The build itself warns of any other missing return."""
    return b"\n".join(
        file.read_bytes().replace(b"int main(", b"int main_%d(" % number)
        for number, file in enumerate(files)
    )


def tidy_batch(batch: Batch) -> str:
    if len(batch.files) > 1:
        with tempfile.TemporaryDirectory() as folder:
            joined = Path(folder) / "joined.cpp"
            joined.write_bytes(joined_text(batch.files))
            report = tidy(joined, (*batch.flags, "-Wno-shadow", "-Wno-return-type"))
        if not report:
            return ""
        cause = next((line for line in report.splitlines() if "error:" in line), report)
        print(f"Checking {batch.folder}/ file by file, after: {cause}", file=sys.stderr, flush=True)
    return "".join(tidy(file, batch.flags) for file in batch.files)


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    wanted = {Path(name).resolve() for name in sys.argv[2:]}
    jobs = []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        file = Path(entry["file"])
        is_ours = file.is_relative_to(ROOT) and not file.is_relative_to(build)
        if is_ours and (not wanted or file in wanted):
            jobs.append((file, flags_of(entry["command"])))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        reports = [report for report in pool.map(tidy_batch, batches_of(jobs)) if report]
    print(*reports, sep="", end="")
    return 1 if reports or not jobs else 0


if __name__ == "__main__":
    sys.exit(main())
