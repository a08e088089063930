"""The workloads under torch.compile on a GPU, each captured whole as a CUDA graph."""

import statistics
from collections.abc import Callable

import torch
from peers import gpu_sizes, peers

Timer = Callable[[], float]  # Gives the microseconds of one call.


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

    # The graph reads tensors that only `run` keeps alive.
    def replay(_kept: peers.Run = run) -> None:
        graph.replay()

    return replay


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
    times = []
    for _ in range(50):
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        start.record()
        run()
        end.record()
        end.synchronize()
        times.append(float(start.elapsed_time(end)) * 1e3)
    return statistics.median(times)


def copy_gb_s() -> float:
    """The bytes that a large copy reads and writes."""
    source, target = (torch.empty(1 << 28, device="cuda") for _ in range(2))
    return float(2 * source.nbytes / device_us(lambda: target.copy_(source)) / 1e3)


def timer_for(name: str) -> Timer:
    # Weft takes TF32 only on request, and cuDNN by default.
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    if name in peers.REDUCTIONS:
        op, shape, axes = peers.REDUCTIONS[name]
        peer = peers.Torch(compiled=True, device="cuda")
        step = awaited(captured(peer.reduction(op, peers.normal(*shape), axes)))
    elif name in gpu_sizes.NAMES:
        step = with_feeds(gpu_sizes.training(name))
    else:
        step = awaited(captured(peers.Torch(compiled=True, device="cuda").training_step(name)))
    return lambda: peers.measure(step, 0.2)["median_us"]


# A process keeps its workloads from one round to the next.
TIMERS: dict[str, Timer] = {}


def prepare(names: list[str]) -> None:
    TIMERS.update({name: timer_for(name) for name in names})


def time_us(name: str) -> float:
    return TIMERS[name]()


def describe() -> tuple[str, float]:
    return f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}", copy_gb_s()
