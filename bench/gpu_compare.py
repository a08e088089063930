#!/usr/bin/env python3
"""Sets Weft's times on a GPU beside those of torch.compile with CUDA graphs.

usage: gpu_compare.py COMMAND [ARGUMENT ...]      the command runs weft_bench_gpu
"""

import sys

import torch
from compare import output_of, parse_lines, print_table
from peers import gpu_sizes, peers


def captured(run: peers.Run) -> peers.Run:
    """Captures all of `run` once it has compiled. The result queues that, and does not wait."""
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(3):
            run()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        run()
    return lambda: graph.replay()


def awaited(run: peers.Run) -> peers.Run:
    def run_and_wait() -> None:
        run()
        torch.cuda.synchronize()

    return run_and_wait


def with_feeds(training: gpu_sizes.Training) -> peers.Run:
    """As a call of Weft's: the batch comes from the host, and the loss goes there."""
    replay = captured(training.step)

    def step() -> float:
        for place, part in zip(training.inputs, training.batch, strict=True):
            place.copy_(part, non_blocking=True)
        replay()
        return float(training.loss.item())

    return step


def device_us(run: peers.Run) -> float:
    """By events, as Weft's profile times its kernels."""
    times = []
    for _ in range(50):
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        start.record()
        run()
        end.record()
        end.synchronize()
        times.append(float(start.elapsed_time(end)) * 1e3)
    return sorted(times)[len(times) // 2]


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    # Weft takes TF32 only on request, and cuDNN by default.
    torch.backends.cudnn.allow_tf32 = False
    source, target = (torch.empty(1 << 28, device="cuda") for _ in range(2))
    copy_gb_s = 2 * source.nbytes / device_us(lambda: target.copy_(source)) / 1e3
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    print(f"A copy reads and writes {copy_gb_s:.0f} GB/s\n")
    rows = []
    records = parse_lines(output_of(sys.argv[1:]))
    print(*(f"Weft: {r['workload']} {r['median_us']} us" for r in records), sep="\n", flush=True)
    for record in sorted(records, key=lambda r: r["workload"] not in gpu_sizes.NAMES):
        name, ours = record["workload"], record["median_us"]
        if name in gpu_sizes.NAMES:
            theirs = peers.measure(with_feeds(gpu_sizes.training(name)), 0.5)["median_us"]
            share = ""
        elif name in peers.MODELS:
            step = peers.Torch(compiled=True, device="cuda").training_step(name)
            theirs, share = peers.measure(awaited(captured(step)), 0.5)["median_us"], ""
        else:
            op, shape, axes = peers.REDUCTIONS[name]
            peer = peers.Torch(compiled=True, device="cuda")
            theirs = device_us(captured(peer.reduction(op, peers.normal(*shape), axes)))
            share = f"{record['bytes'] / ours / 1e3 / copy_gb_s:.0%}"
        cells = (name, f"{ours:.1f}", f"{theirs:.1f}", f"{theirs / ours:.2f}x", share)
        header = ("Workload", "Weft, us", "PyTorch, us", "Faster by", "Of copy bandwidth")
        rows.append(dict(zip(header, cells, strict=True)))
        # The peer compiles for long, and a time limit may end it before the table.
        print(*cells, file=sys.stderr, flush=True)
    print_table(rows)


if __name__ == "__main__":
    main()
