#!/usr/bin/env python3
"""Times Weft's workloads, and sets them beside their peers and this machine's ceilings."""

import argparse
import json
import os
import statistics
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ranks import scaling_row

Record = dict[str, Any]
# The multiply-adds of one step's products as they are defined, at two operations each.
MFLOP = {
    "tiny": 0.1,
    "mlp": 129,
    "cnn": 1600,
    "gpt": 4100,
    "pinn": 200,
    "resnet18_train": 85_200,
    "resnet18_infer": 3630,
    "encoder_infer": 2870,
    "encoder_short": 342,
    "gpt2_train": 191_500,
    "gpt_wide": 45_900,
    "gpt_wide_bf16": 45_900,
}
# The weights that one call reads.
WEIGHT_BYTES = {"gpt2_decode": 494e6, "gpt2_decode_bf16": 247e6}
AWKWARD = ("mlp_odd", "mlp_single", "cnn_strided", "cnn_depthwise", "gpt_long")
VISION = tuple(name + size for name in ("resnet50", "mobilenet", "vit") for size in ("", "_odd"))
TRANSFORMS = ("lstm", "ode", "jacobian", "per_example", "gaussian_process")
MODELS = (*MFLOP, *WEIGHT_BYTES, *AWKWARD, *VISION, "gpt2_decode_four", *TRANSFORMS)


@dataclass
class Round:
    """One workload in one round. Times are in microseconds."""

    weft: Record
    peers: dict[str, float]
    ceilings: list[Record]

    def share(self, amount: float, ceiling: str) -> float:
        """The part of a ceiling, in billions a second, that doing `amount` in each call takes."""
        rate: float = amount / self.weft["real_time"] / 1e3
        return rate / statistics.mean(float(record[ceiling]) for record in self.ceilings)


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
    return Round(weft, peers, [r for r in records if r.get("threads") == threads])


def contenders(results: dict[str, list[Round]], names: list[str]) -> list[str]:
    """The peers that the first round left within 1.3 times the fastest, on any of these."""
    firsts = [results[name][0].peers for name in names]
    return sorted({p for times in firsts for p in times if times[p] <= 1.3 * min(times.values())})


def alternate(program: str, names: list[str], rounds: int, runner: str) -> dict[str, list[Round]]:
    """The ceilings drift within seconds, so each workload stands between two timings of them."""
    results: dict[str, list[Round]] = {name: [] for name in names}
    ceilings = str(Path(__file__).parent / "peers" / "run")
    # A model's peers run right before it. The reductions are brief enough to share one turn.
    turns = [[name] for name in names if name in MODELS] + [[n for n in names if n not in MODELS]]
    for number in range(1, rounds + 1):
        print(f"round {number} of {rounds}", file=sys.stderr)
        for turn in filter(None, turns):
            chosen = {"PEERS": " ".join(contenders(results, turn))} if number > 1 else {}
            peers = [r for r in parse_lines(output_of([runner, *turn], **chosen)) if "peer" in r]
            before = parse_lines(output_of([ceilings], PEERS=""))
            for name in turn:
                weft = time_weft(program, name)
                after = parse_lines(output_of([ceilings], PEERS=""))
                results[name].append(make_round(name, weft, peers + before + after))
                before = after
                times = {"weft": weft["real_time"], **results[name][-1].peers}
                print(f"  {name}, us: {times}", file=sys.stderr)
    return results


def row(name: str, rounds: list[Round]) -> dict[str, str]:
    def median(field: str) -> float:
        return statistics.median(float(r.weft[field]) for r in rounds)

    cells = {"Workload": name, "Weft, us": f"{median('real_time'):.1f}"}
    if all(r.peers for r in rounds):
        times = {p: statistics.median(r.peers[p] for r in rounds) for p in rounds[-1].peers}
        fastest = min(times, key=times.__getitem__)
        ratios = [min(r.peers.values()) / r.weft["real_time"] for r in rounds]
        cells["Fastest peer, us"] = f"{times[fastest]:.1f} ({fastest})"
        cells["Faster by"] = f"{statistics.median(ratios):.2f}x"
        cells["Range"] = f"{min(ratios):.2f} to {max(ratios):.2f}"
    if all(r.ceilings for r in rounds) and name in MFLOP:
        shares = [r.share(MFLOP[name] * 1e6, "gflops") for r in rounds]
        cells["Of peak FLOP/s"] = f"{statistics.median(shares):.0%}"
    if all(r.ceilings for r in rounds) and (name not in MODELS or name in WEIGHT_BYTES):
        shares = [r.share(WEIGHT_BYTES.get(name) or r.weft["bytes"], "read_gb_s") for r in rounds]
        cells["Of read bandwidth"] = f"{statistics.median(shares):.0%}"
    if name in MODELS:
        cells["First step, ms"] = f"{median('first_ms'):.0f}"
        cells["Of it, the call"] = f"{median('first_call_ms'):.0f}"
        cells["Arena / live"] = f"{median('arena') / median('live'):.2f}"
        cells["Resident, MB"] = f"{median('resident') / 1e6:.0f}"
    return cells


def print_table(records: list[dict[str, str]]) -> None:
    header = list(dict.fromkeys(column for record in records for column in record))
    rows = [header, *([record.get(column, "") for column in header] for record in records)]
    widths = [max(len(cells[column]) for cells in rows) for column in range(len(header))]
    rows.insert(1, ["-" * width for width in widths])
    for cells in rows:
        print("| " + " | ".join(c.ljust(w) for c, w in zip(cells, widths, strict=True)) + " |")
    print()


def report(results: dict[str, list[Round]]) -> None:
    for is_model in (True, False):
        if names := [name for name in results if (name in MODELS) == is_model]:
            print_table([row(name, results[name]) for name in names])
    ceilings = [c for rounds in results.values() for r in rounds for c in r.ceilings]
    for field, unit in (("gflops", "GFLOP/s"), ("read_gb_s", "GB/s read")):
        if values := [ceiling[field] for ceiling in ceilings]:
            print(f"Ceiling: {min(values):.0f} to {max(values):.0f} {unit}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("workloads", nargs="*", help="default: all")
    parser.add_argument("--program", required=True, help=argparse.SUPPRESS)
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--peers", type=argparse.FileType(), help="the peers' JSON lines, or -")
    source.add_argument("--rounds", type=int, default=0, help="alternate with the peers this often")
    source.add_argument("--profile", action="store_true", help="time each kernel instead")
    source.add_argument("--planning", action="store_true", help="time how planning grows")
    source.add_argument("--budget", action="store_true", help="time a step under a memory budget")
    source.add_argument("--callers", action="store_true", help="time two callers of one function")
    source.add_argument("--ranks", type=int, help="set this many MPI ranks beside one instead")
    runner = str(Path(__file__).parent / "peers" / "run")
    parser.add_argument("--runner", default=runner, help="what --rounds runs to time the peers")
    args = parser.parse_args()

    listed = output_of([args.program, "--benchmark_list_tests"])
    known = [line.split("/")[0] for line in listed.splitlines()]
    names = args.workloads or known
    if unknown := [name for name in names if name not in known]:
        parser.error(f"no workload {', '.join(unknown)}; there are {', '.join(known)}")
    if args.planning or args.profile:
        for flags in [["--planning"]] if args.planning else [["--profile", n] for n in names]:
            print(output_of([args.program, *flags]))
        return
    if args.budget or args.callers:
        print(output_of([args.program, "--budget" if args.budget else "--callers"]))
        return
    if args.ranks:
        program = f"{args.program}_ranks"
        print_table([scaling_row(program, n, args.ranks, 7) for n in args.workloads or ["cnn"]])
        return
    if args.rounds > 0:
        report(alternate(args.program, names, args.rounds, args.runner))
        return
    try:
        records = parse_lines(args.peers.read()) if args.peers else []
    except json.JSONDecodeError as error:
        parser.error(f"{args.peers.name} does not hold JSON lines: {error}")
    report({n: [make_round(n, time_weft(args.program, n), records)] for n in names})


if __name__ == "__main__":
    main()
