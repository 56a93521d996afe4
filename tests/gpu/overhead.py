"""What recording costs the program, beside Nsight Systems.

usage: KERNLANE_BIN=bin python3 overhead.py [ROUNDS [storm|train|stopped...]]
"""
import re
import shutil
import statistics
import sys

from harness import BIN, PROGRAMS, run

KERNLANE = [BIN / "kernlane", "record", "-f", "-o", "overhead.klane"]
TOOLS = {"alone": [], "kernlane": KERNLANE}
if shutil.which("nsys"):
    TOOLS["nsys"] = ["nsys", "profile", "-t", "cuda,nvtx", "-s", "none", "-f", "true", "-o", "overhead"]
CASES = {
    "storm": [(["./storm", 200000, 1], TOOLS), (["./storm", 200000, 4], TOOLS)],
    "train": [([sys.executable, PROGRAMS / "train.py", 100], TOOLS)],
    "stopped": [(["./corners", "stopped"], {"alone": [], "kernlane": [*KERNLANE, "--capture-profiler-api"]})],
}

for program, tools in [case for name in sys.argv[2:] or CASES for case in CASES[name]]:
    times = {tool: [] for tool in tools}
    for _ in range(int(sys.argv[1]) if len(sys.argv) > 1 else 7):
        for tool, prefix in tools.items():  # in turns, so that the machine's drift falls on all alike
            unit, time = re.search(r"(ns_per_launch|ms_per_step) ([0-9.]+)", run(*prefix, *program).stdout).groups()
            times[tool].append(float(time))
    print(*program[-2:], unit, *(f"| {tool} {statistics.median(each):g} ({min(each):g} to {max(each):g})" for tool, each in times.items()), flush=True)
