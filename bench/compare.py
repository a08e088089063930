#!/usr/bin/env python3
"""Times Weft's workloads, and sets them beside PyTorch, JAX and this machine's ceilings."""

import argparse
import json
import os
import statistics
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Record = dict[str, Any]
MODELS = ("tiny", "mlp", "cnn", "gpt", "pinn")


@dataclass
class Round:
    """One workload in one round. Times are in microseconds."""

    weft: float
    bytes_moved: float
    peers: dict[str, float]
    read_gb_s: list[float]


def output_of(command: list[str], **environment: str) -> str:
    env = {**os.environ, **environment}
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, env=env).stdout


def parse_lines(text: str) -> list[Record]:
    return [json.loads(line) for line in text.splitlines() if line.strip()]


def time_weft(program: str, name: str) -> Record:
    report = output_of([program, f"--benchmark_filter=^{name}/", "--benchmark_format=json"])
    runs: list[Record] = json.loads(report)["benchmarks"]
    return next(run for run in runs if run["aggregate_name"] == "median")


def make_round(name: str, weft: Record, records: list[Record]) -> Round:
    peers = {r["peer"]: r["median_us"] for r in records if r.get("workload") == name}
    threads = max((r.get("threads", 0) for r in records), default=0)
    bandwidths = [r["read_gb_s"] for r in records if r.get("threads") == threads]
    return Round(weft["real_time"], weft["bytes"], peers, bandwidths)


def alternate(program: str, names: list[str], rounds: int, runner: str) -> dict[str, list[Round]]:
    """Bandwidth drifts within seconds, so it is measured right before and after each workload."""
    results: dict[str, list[Round]] = {name: [] for name in names}
    ceilings = str(Path(__file__).parent / "peers" / "run")
    for number in range(1, rounds + 1):
        print(f"round {number} of {rounds}", file=sys.stderr)
        peers = [r for r in parse_lines(output_of([runner, *names])) if "peer" in r]
        before = parse_lines(output_of([ceilings], PEERS=""))
        for name in names:
            weft = time_weft(program, name)
            after = parse_lines(output_of([ceilings], PEERS=""))
            results[name].append(make_round(name, weft, peers + before + after))
            before = after
    return results


def row(name: str, rounds: list[Round]) -> list[str]:
    cells = [name, f"{statistics.median(r.weft for r in rounds):.1f}", "", "", ""]
    if all(r.peers for r in rounds):
        times = {p: statistics.median(r.peers[p] for r in rounds) for p in rounds[0].peers}
        fastest = min(times, key=times.__getitem__)
        ratio = statistics.median(min(r.peers.values()) / r.weft for r in rounds)
        cells[2:4] = f"{times[fastest]:.1f} ({fastest})", f"{ratio:.2f}x"
    if name not in MODELS and all(r.read_gb_s for r in rounds):
        shares = (r.bytes_moved / r.weft / 1e3 / statistics.mean(r.read_gb_s) for r in rounds)
        cells[4] = f"{statistics.median(shares):.0%}"
    return cells


def print_table(results: dict[str, list[Round]]) -> None:
    header = ["Workload", "Weft, us", "Fastest peer, us", "Weft is faster by", "Of read bandwidth"]
    rows = [header, *(row(name, rounds) for name, rounds in results.items())]
    widths = [max(len(cells[column]) for cells in rows) for column in range(len(header))]
    rows.insert(1, ["-" * width for width in widths])
    for cells in rows:
        print("| " + " | ".join(c.ljust(w) for c, w in zip(cells, widths, strict=True)) + " |")
    bandwidths = [b for rounds in results.values() for r in rounds for b in r.read_gb_s]
    if bandwidths:
        print(f"\nRead bandwidth: {min(bandwidths):.0f} to {max(bandwidths):.0f} GB/s")


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("workloads", nargs="*", help="default: all")
    parser.add_argument("--program", required=True, help=argparse.SUPPRESS)
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--peers", type=argparse.FileType(), help="the peers' JSON lines, or -")
    source.add_argument("--rounds", type=int, default=0, help="alternate with the peers this often")
    runner = str(Path(__file__).parent / "peers" / "run")
    parser.add_argument("--runner", default=runner, help="what --rounds runs to time the peers")
    args = parser.parse_args()

    listed = output_of([args.program, "--benchmark_list_tests"])
    known = [line.split("/")[0] for line in listed.splitlines()]
    names = args.workloads or known
    if unknown := [name for name in names if name not in known]:
        parser.error(f"no workload {', '.join(unknown)}; there are {', '.join(known)}")
    if args.rounds > 0:
        print_table(alternate(args.program, names, args.rounds, args.runner))
        return
    try:
        records = parse_lines(args.peers.read()) if args.peers else []
    except json.JSONDecodeError as error:
        parser.error(f"{args.peers.name} does not hold JSON lines: {error}")
    print_table({n: [make_round(n, time_weft(args.program, n), records)] for n in names})


if __name__ == "__main__":
    main()
