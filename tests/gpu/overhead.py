"""What recording costs the program, beside Nsight Systems. Tools take turns, so that the machine's drift falls on all alike.

usage: KERNLANE_BIN=bin python3 overhead.py [ROUNDS [train|one-thread|four-threads...]]
"""
import json
import os
import re
import shutil
import socket
import statistics
import subprocess
import sys
from pathlib import Path

from harness import BIN, PROGRAMS, WORK, run

ROUNDS = int(sys.argv[1]) if len(sys.argv) > 1 else 5
KERNLANE = [BIN / "kernlane", "record", "-f", "-o", "overhead-%p.klane"]
PLAIN = [*KERNLANE, "--no-waits", "--no-switches", "--no-cpu-sampling"]
TOOLS = {"alone": [], "kernlane": KERNLANE, "plain": PLAIN, "paused": [*KERNLANE, "--paused"],
         "after a window": [*KERNLANE, "--capture-profiler-api"]}
NSYS = shutil.which("nsys") or next(Path("/opt/nvidia").glob("nsight-compute/*/host/target-linux-x64/nsys"), None)
PEERS = {"nsys": [NSYS, "profile", "-t", "cuda,nvtx", "-s", "none", "-f", "true", "-o", "overhead-%p"]} if NSYS else {}
IN_PYTHON = {"torch.profiler": ["profiler"], "torch.profiler with stacks and shapes": ["profiler", "shapes"]}
PARTS = {"no stacks": [*PLAIN, "--no-call-stacks"], "CUPTI alone": [*PLAIN, "--no-call-stacks", "--no-tensor-memory"],
         "in a window": [*KERNLANE, "--duration", "3600s"]}
OPERATORS = {option: [*KERNLANE, option] for option in ("--operators", "--operators=shapes")} | dict.fromkeys(IN_PYTHON, [])
# Each tool, and those that it is measured against
PAIRS = {"kernlane": ["plain", "nsys"], "paused": ["alone"], "after a window": ["alone"], "in a window": ["kernlane"],
         "--gpu-sampling": ["kernlane"]}


def show(title, times):
    print(title, *(f"| {tool} {statistics.median(each):g} ({min(each):g} to {max(each):g})" for tool, each in times.items()), flush=True)
    for tool, other in ((tool, other) for tool in PAIRS for other in PAIRS[tool] if {tool, other} <= times.keys()):
        ratios = [100 * (ours / theirs - 1) for ours, theirs in zip(times[tool], times[other])]
        margin = 2 * statistics.stdev(ratios) / len(ratios) ** 0.5
        print(f"  {tool} against {other}: {statistics.mean(ratios):+.1f} % ± {margin:.1f} (two standard errors), in paired turns", flush=True)


def launches(program, tools):
    times = {tool: [] for tool in tools}
    for _ in range(ROUNDS):
        for tool, prefix in tools.items():
            times[tool].append(float(re.search(r"ns_per_launch ([0-9.]+)", run(*prefix, *program).stdout)[1]))
    show(f"{' '.join(program)}, ns a launch", times)


def train(tools):
    """Separate runs of PyTorch differ by more than a profiler adds, so several of each stay alive, and step on the same cores."""
    waiting = []
    for number, tool in enumerate(3 * list(tools)):
        address = WORK / f"turn-{os.getpid()}-{number}"
        listener = socket.create_server(str(address), family=socket.AF_UNIX)
        listener.settimeout(120)
        command = [*tools[tool], sys.executable, PROGRAMS / "train_in_turns.py", address, *IN_PYTHON.get(tool, [])]
        waiting.append((tool, listener, subprocess.Popen(command, cwd=WORK, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
                                                         stderr=subprocess.DEVNULL)))
    links = [(tool, listener.accept()[0]) for tool, listener, _ in waiting]
    cores = sorted(os.sched_getaffinity(0))[-4:]
    for _, link in links:
        pid = int.from_bytes(link.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)[:4], sys.byteorder)
        for thread in os.listdir(f"/proc/{pid}/task"):
            os.sched_setaffinity(int(thread), cores)
    times = {tool: [] for tool in tools}
    for tool, link in 5 * ROUNDS * links:
        link.sendall(b"!")
        times[tool].append(float(link.recv(64)))
    (WORK / "turns.json").write_text(json.dumps(times))
    show("train.py, ms a step", times)
    for _, link in links:
        link.close()
    for _, _, process in waiting:
        process.wait()


CASES = {
    "train": lambda: train(TOOLS | PEERS | PARTS | OPERATORS),
    "one-thread": lambda: launches(["./storm", "100000", "1"], TOOLS | PEERS | {"--gpu-sampling": [*KERNLANE, "--gpu-sampling"]}),
    "four-threads": lambda: launches(["./storm", "100000", "4"], TOOLS),
}
for name in sys.argv[2:] or CASES:
    CASES[name]()
