"""Run the benchmarks: all of them, or those named. docs/performance.md gives the method and the figures."""

import importlib
import sys
import tempfile
from pathlib import Path

import bench

names = [path.stem.removeprefix("measure_") for path in sorted(Path(__file__).parent.glob("measure_*.py"))]
if unknown := set(sys.argv[1:]) - set(names):
    sys.exit(f"No benchmark {', '.join(unknown)}. There are: {', '.join(names)}.")
for name in sys.argv[1:] or names:
    print(f"== {name}", flush=True)
    with tempfile.TemporaryDirectory(prefix="tm-bench-") as base:
        importlib.import_module(f"measure_{name}").measure(Path(base).resolve())
sys.exit(f"Missed: {'; '.join(bench.missed)}" if bench.missed else 0)
