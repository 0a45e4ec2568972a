"""Run each contender in a fresh process with an empty compilation cache, and compare them.

Peers run under the interpreter that PEER_PYTHON names; `make peers` builds one.
"""

import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PEER_PYTHON = os.environ.get("PEER_PYTHON", str(Path(__file__).parent / ".peers/bin/python"))


def serve(*contenders):
    """In a contender's process: run the one that was asked for, print its figures, and exit."""
    if sys.argv[1:2] == ["--contender"]:
        by_name = {contender.__name__: contender for contender in contenders}
        figures = by_name[sys.argv[2]](*json.loads(sys.argv[3]))
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
        print("\n" + json.dumps({**figures, "peak MB": peak}))
        sys.exit()


def measure(contender, *arguments, repeats=3, timeout=1800):
    """Print and return the median of each figure; None if the contender ran out of time."""
    name, results = contender.__name__, []
    python = sys.executable if name.startswith("emulax") else PEER_PYTHON
    for _ in range(repeats):
        with tempfile.TemporaryDirectory() as cache:
            command = [python, sys.argv[0], "--contender", name, json.dumps(arguments)]
            environment, start = os.environ | {"EMULAX_CACHE": cache}, time.perf_counter()
            try:
                done = subprocess.run(
                    command, capture_output=True, text=True, timeout=timeout, env=environment
                )
            except subprocess.TimeoutExpired:
                print(f"  {name:22} not finished after {timeout:.0f} s", flush=True)
                return None
        if done.returncode:
            sys.exit(done.stderr)
        figures = json.loads(done.stdout.splitlines()[-1])
        results.append(figures | {"process s": time.perf_counter() - start})
    medians = {key: statistics.median(each[key] for each in results) for key in results[0]}
    print(f"  {name:22}", *(f"{key} {value:.4g} " for key, value in medians.items()), flush=True)
    return medians


def timed(work):
    start = time.perf_counter()
    result = work()
    return result, time.perf_counter() - start
