#!/usr/bin/env python3
"""Sets Weft's times on a GPU beside those of torch.compile with CUDA graphs.

usage: gpu_compare.py COMMAND [ARGUMENT ...]      the command runs weft_bench_gpu
"""

import multiprocessing
import statistics
import sys
from concurrent.futures import ProcessPoolExecutor

from compare import Record, output_of, parse_lines, print_table
from peers import on_gpu, peers

ROUNDS = 3


def prepared_peers(names: list[str]) -> dict[str, ProcessPoolExecutor]:
    """Compiling takes minutes in all, so each model does it in a process of its own."""
    groups = [[name] for name in names if name not in peers.REDUCTIONS]
    groups.append([name for name in names if name in peers.REDUCTIONS])
    processes = [ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) for _ in groups]
    jobs = [p.submit(on_gpu.prepare, group) for p, group in zip(processes, groups, strict=True)]
    for job in jobs:
        job.result()
    return {name: p for p, group in zip(processes, groups, strict=True) for name in group}


def row(rounds: list[Record], copy_gb_s: float) -> dict[str, str]:
    ours = statistics.median(r["median_us"] for r in rounds)
    ratios = [r["peer_us"] / r["median_us"] for r in rounds]
    cells = {
        "Workload": rounds[0]["workload"],
        "Weft, us": f"{ours:.1f}",
        "PyTorch, us": f"{statistics.median(r['peer_us'] for r in rounds):.1f}",
        "Faster by": f"{statistics.median(ratios):.2f}x",
        "Range": f"{min(ratios):.2f} to {max(ratios):.2f}",
    }
    if rounds[0]["workload"] in peers.REDUCTIONS:
        cells["Of copy bandwidth"] = f"{rounds[0]['bytes'] / ours / 1e3 / copy_gb_s:.0%}"
    return cells


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    # This run finds the workloads, and fills the cache of Weft's kernels.
    names = [record["workload"] for record in parse_lines(output_of(sys.argv[1:]))]
    process_of = prepared_peers(names)
    machine, copy_gb_s = process_of[names[0]].submit(on_gpu.describe).result()
    print(f"{machine}\nA copy reads and writes {copy_gb_s:.0f} GB/s\n")
    results: dict[str, list[Record]] = {name: [] for name in names}
    for number in range(1, ROUNDS + 1):
        print(f"round {number} of {ROUNDS}", file=sys.stderr)
        for record in parse_lines(output_of(sys.argv[1:])):
            name = record["workload"]
            record["peer_us"] = process_of[name].submit(on_gpu.time_us, name).result()
            results[name].append(record)
    print_table([row(rounds, copy_gb_s) for rounds in results.values()])


if __name__ == "__main__":
    main()
