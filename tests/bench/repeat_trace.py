"""usage: repeat_trace.py TRACE OUT BYTES. Lays a PyTorch trace end to end, indented as PyTorch writes it."""
import gzip
import json
import sys

source, target, size = sys.argv[1], sys.argv[2], int(sys.argv[3])
events = json.load((gzip.open if source.endswith(".gz") else open)(source))["traceEvents"]
timed = [event for event in events if event["ph"] != "M"]
span = max(event["ts"] + event.get("dur", 0) for event in timed) - min(event["ts"] for event in timed) + 1000
ids = 1 + max(event.get("args", {}).get("correlation", 0) for event in timed)


def pieces(event):
    """Its text, with a place for its time and for its correlation id."""
    args = event.get("args", {})
    marked = {**event, "ts": "\0", **({"args": {**args, "correlation": "\1"}} if "correlation" in args else {})}
    text = json.dumps(marked).replace(', "ts"', ',\n    "ts"').replace('"args": {', '\n    "args": {\n      ')
    text = text.replace("%", "%%").replace('"\\u0000"', "%(ts).3f").replace('"\\u0001"', "%(id)d")
    return ",\n  " + text, event["ts"], args.get("correlation", 0)


with open(target, "w") as out:
    out.write('{"schemaVersion": 1, "traceEvents": ' + json.dumps([e for e in events if e["ph"] == "M"])[:-1])
    templates = [pieces(event) for event in timed]
    turn = 0
    while out.tell() < size:
        out.write("".join(text % {"ts": ts + turn * span, "id": id + turn * ids} for text, ts, id in templates))
        turn += 1
    out.write("\n]}\n")
