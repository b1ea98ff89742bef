"""Building and running programs, timing, and Markdown tables."""

import functools
import json
import os
import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")

ROOT = Path(__file__).resolve().parents[2]
TARGET = ROOT / os.environ.get("CARGO_TARGET_DIR", "target")
SCRATCH = TARGET / "peers"


def use_one_thread() -> None:
    """Limits the peers' thread pools. Call it before importing them."""
    for library in ("OMP", "OPENBLAS", "MKL", "NUMBA"):
        os.environ[f"{library}_NUM_THREADS"] = "1"


@functools.cache
def example(name: str) -> Path:
    """Builds one of the crate's examples as users would, and returns its executable."""
    build = ["cargo", "build", "--quiet", "--release", "--example", name]
    subprocess.run(build, cwd=ROOT, check=True)
    return TARGET / "release" / "examples" / name


def run_json(*command: object) -> dict[str, Any]:
    """Runs a command that prints one JSON object. The command is echoed, to be profiled alone."""
    words = [str(word) for word in command]
    print("$", shlex.join(words), file=sys.stderr)
    output = subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True)
    result: dict[str, Any] = json.loads(output.stdout)
    return result


def cpu_seconds(work: Callable[[], T]) -> tuple[T, float]:
    """The result of `work`, and the CPU seconds that it took on all threads."""
    start = time.process_time()
    result = work()
    return result, time.process_time() - start


def take_turns(turns: int, time_of: Callable[[T], float], *rivals: Callable[[], T]) -> list[T]:
    """Each rival's fastest run. They alternate, since a shared machine has slow spells."""
    rounds = [[rival() for rival in rivals] for _ in range(turns)]
    return [min(runs, key=time_of) for runs in zip(*rounds, strict=True)]


def verdict(met: bool) -> str:
    return "yes" if met else "**no**"


def speedup(theirs: float, ours: float, target: float) -> str:
    """How many times faster we are, in bold if that misses the target."""
    ratio = f"{theirs / ours:.3g}×"
    return ratio if theirs >= target * ours else f"**{ratio}**"


def seconds(value: float) -> str:
    return f"{value:.3g}" if value < 1000 else f"{value:.0f}"


class Table:
    """A Markdown table that prints each row as soon as it is measured."""

    def __init__(self, caption: str, columns: Sequence[str]) -> None:
        print(f"\n{caption}\n")
        self.row(*columns)
        print("|---" + "|--:" * (len(columns) - 1) + "|", flush=True)

    def row(self, *cells: object) -> None:
        texts = (f"{cell:.5g}" if isinstance(cell, float) else str(cell) for cell in cells)
        print("| " + " | ".join(texts) + " |", flush=True)
