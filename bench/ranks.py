"""Sets the throughput of several ranks beside that of one. Each has one thread."""

import statistics
import subprocess


def samples_per_second(program: str, name: str, ranks: int, batch: str) -> float:
    command = ["mpirun", "-np", str(ranks), program, name, batch]
    return float(subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout)


def scaling_row(program: str, name: str, ranks: int, rounds: int) -> dict[str, str]:
    """One rank runs before and after each timing of several, since the machine's speed drifts."""
    alone = [samples_per_second(program, name, 1, "each")]
    ratios: dict[str, list[float]] = {"each": [], "split": []}
    for _ in range(rounds):
        for batch, found in ratios.items():
            together = samples_per_second(program, name, ranks, batch)
            alone.append(samples_per_second(program, name, 1, "each"))
            found.append(together / statistics.mean(alone[-2:]))
    cells = {"Workload": name, "1 rank, samples/s": f"{statistics.median(alone):.0f}"}
    for batch, title in (("each", "a batch each"), ("split", "one batch split")):
        found = ratios[batch]
        cells[f"{ranks} ranks, {title}"] = (
            f"{statistics.median(found):.2f}x ({min(found):.2f} to {max(found):.2f})"
        )
    return cells
