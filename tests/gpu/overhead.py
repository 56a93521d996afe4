"""What recording costs the program, beside Nsight Systems. Tools take turns, so that the machine's drift falls on all alike.

usage: KERNLANE_BIN=bin python3 overhead.py [ROUNDS [storm|train|window|sampling|stopped...]]
"""
import json
import os
import re
import shutil
import socket
import statistics
import subprocess
import sys

from harness import BIN, PROGRAMS, WORK, run

ROUNDS = int(sys.argv[1]) if len(sys.argv) > 1 else 5
KERNLANE = [BIN / "kernlane", "record", "-f", "-o", "overhead-%p.klane"]
PLAIN = [*KERNLANE, "--no-waits", "--no-switches", "--no-cpu-sampling"]
TOOLS = {"alone": [], "kernlane": KERNLANE, "plain": PLAIN}
IN_PYTHON = {"torch.profiler": ["profiler"], "torch.profiler with stacks and shapes": ["profiler", "shapes"]}
OPERATORS = {option: [*KERNLANE, option] for option in ("--operators", "--operators=shapes")} | dict.fromkeys(IN_PYTHON, [])
if shutil.which("nsys"):
    TOOLS["nsys"] = ["nsys", "profile", "-t", "cuda,nvtx", "-s", "none", "-f", "true", "-o", "overhead-%p"]


def show(title, times):
    print(title, *(f"| {tool} {statistics.median(each):g} ({min(each):g} to {max(each):g})" for tool, each in times.items()), flush=True)
    if "plain" in times:
        ratios = [100 * (full / plain - 1) for full, plain in zip(times["kernlane"], times["plain"])]
        margin = 1.96 * statistics.stdev(ratios) / len(ratios) ** 0.5
        print(f"  waits, switches and samples add {statistics.mean(ratios):.1f} % ± {margin:.1f} (95 %), in paired turns", flush=True)


def launches(program, tools):
    times = {tool: [] for tool in tools}
    for _ in range(ROUNDS):
        for tool, prefix in tools.items():
            times[tool].append(float(re.search(r"ns_per_launch ([0-9.]+)", run(*prefix, *program).stdout)[1]))
    show(f"{' '.join(program)}, ns a launch", times)


def train(tools):
    """Separate runs of PyTorch differ by more than a profiler adds, so three of each stay alive, and step on the same cores."""
    waiting = []
    for number, tool in enumerate(3 * list(tools)):
        address = WORK / f"turn-{os.getpid()}-{number}"
        listener = socket.create_server(str(address), family=socket.AF_UNIX)
        listener.settimeout(120)
        command = [*tools[tool], sys.executable, PROGRAMS / "train_in_turns.py", address, *IN_PYTHON.get(tool, [])]
        waiting.append((tool, listener, subprocess.Popen(command, cwd=WORK, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)))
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
    "storm": lambda: [launches(["./storm", "200000", threads], TOOLS) for threads in "14"],
    "train": lambda: train(TOOLS | OPERATORS),
    "window": lambda: train({"kernlane": KERNLANE, "in a window": [*KERNLANE, "--duration", "3600s"]}),
    "sampling": lambda: launches(["./storm", "200000", "1"], {"kernlane": KERNLANE, "--gpu-sampling": [*KERNLANE, "--gpu-sampling"]}),
    "stopped": lambda: launches(["./corners", "stopped"], {"alone": [], "kernlane": [*KERNLANE, "--capture-profiler-api"]}),
}
for name in sys.argv[2:] or CASES:
    CASES[name]()
