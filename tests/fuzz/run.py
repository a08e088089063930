"""Runs libFuzzer on the file readers, one after another.

A finding is a crash, a sanitizer's report, an exception other than weft::Error, an inconsistent
result, an input that takes 10 seconds, or an allocation of 64 MiB. The inputs that reach new code,
the logs and any finding are kept under the build folder, so the next run goes on from there.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from seeds import SEEDS, WORDS

LIMITS = ["-max_len=4096", "-timeout=10", "-malloc_limit_mb=64"]


def prepare(reader: str, folder: Path) -> None:
    (folder / "corpus").mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(SEEDS[reader]()):
        (folder / "corpus" / f"seed{number}").write_bytes(seed)
    words = ("".join(f"\\x{byte:02x}" for byte in word.encode()) for word in WORDS[reader])
    (folder / "words").write_text("".join(f'"{word}"\n' for word in words))


def fuzz(reader: str, build: Path, seconds: int, replay: Path | None) -> bool:
    folder = build / "fuzzing" / reader
    prepare(reader, folder)
    command = [str(build / "tests/fuzz/weft_fuzz"), *LIMITS, f"-artifact_prefix={folder}/"]
    if replay:
        command.append(str(replay.resolve()))
    else:
        command += [f"-max_total_time={seconds}", f"-dict={folder}/words", str(folder / "corpus")]
    # Every input is written to a file, and saving syncs, so the work is done in memory.
    memory = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
    with tempfile.TemporaryDirectory(dir=memory) as work, (folder / "log").open("w") as log:
        environment = os.environ | {"WEFT_FUZZ_READER": reader}
        run = subprocess.run(command, cwd=work, env=environment, stderr=log, check=False)
    lines = (folder / "log").read_text(errors="replace").splitlines()
    if run.returncode != 0:
        print(*lines[-60:], f"{reader}: a finding; --replay runs its file again", sep="\n")
        return False
    print(
        f"{reader}: no finding.", *(line for line in lines if line.startswith("Done")), flush=True
    )
    return True


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev fuzz", description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--reader", choices=SEEDS, action="append", help="default: all")
    parser.add_argument("--seconds", type=int, default=600, help="for each reader (default: 600)")
    parser.add_argument("--replay", type=Path, metavar="FILE", help="run one input, not fuzz")
    arguments = parser.parse_args()
    if arguments.seconds < 1:
        parser.error("--seconds must be at least 1")
    results = [
        fuzz(reader, arguments.build, arguments.seconds, arguments.replay)
        for reader in arguments.reader or SEEDS
    ]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
