"""CPU seconds, peak memory and Markdown tables, for all the benchmarks. Needs Linux."""

import re
import resource
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple


class Measurement(NamedTuple):
    value: Any
    cpu: float  # seconds in this process, its threads and its finished children
    wall: float
    peak_mb: float  # of this whole process while the job ran


def measure(job: Callable[[], Any], repeats: int = 1) -> Measurement:
    """The cheapest of several runs. Run the job once beforehand to leave compiling out."""
    runs = []
    for _ in range(repeats):
        Path("/proc/self/clear_refs").write_text("5")  # resets the high-water mark
        cpu, wall = cpu_seconds(), time.perf_counter()
        value = job()
        runs.append(Measurement(value, cpu_seconds() - cpu, time.perf_counter() - wall, _peak_mb()))
    return min(runs, key=lambda run: run.cpu)


def cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def _peak_mb() -> float:
    return int(re.findall(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def markdown(rows: Sequence[Mapping[str, Any]]) -> str:
    """A table with a column for each key, and three significant digits."""
    columns = list(dict.fromkeys(name for row in rows for name in row))
    lines = [columns, ["---"] * len(columns)]
    lines += [[_cell(row.get(name, "")) for name in columns] for row in rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return f"{value:,}" if type(value) is int else str(value)


def data_folder() -> Path:
    """The folder of data sets: the first argument, if there is one."""
    return Path(sys.argv[1] if len(sys.argv) > 1 else "../shared/data")
