"""Adds up a job's collectives from PyTorch's files, with no code of Kernlane's. usage: plain_collectives.py FILE...

It prints calls, total_ns, exposed_ns and skew_ns. It takes every rank to run the same collectives in the same order."""
import gzip
import json
import sys

calls = total = exposed = 0
starts = []
for path in sys.argv[1:]:
    kernels = [e for e in json.load(gzip.open(path))["traceEvents"] if e.get("cat", "").lower() == "kernel"]
    talking = sorted((e for e in kernels if e["name"].startswith("nccl")), key=lambda e: e["ts"])
    computing = {t for e in kernels if e not in talking for t in range(e["ts"], e["ts"] + e["dur"])}
    calls += len(talking)
    total += sum(e["dur"] for e in talking)
    exposed += sum(t not in computing for e in talking for t in range(e["ts"], e["ts"] + e["dur"]))
    starts.append([e["ts"] for e in talking])
print(calls, total * 1000, exposed * 1000, sum(max(each) - min(each) for each in zip(*starts)) * 1000)
