"""Prints what PyTorch's _memory_viz.py makes of each file that is named, as JSON."""
import json
import pickle
import sys

from torch.cuda import _memory_viz

# Its totals are rounded for people.
_memory_viz._format_size = str
figures = []
for path in sys.argv[1:]:
    with open(path, "rb") as file:
        snapshot = pickle.load(file)
    totals = dict(line.split(": ", 1) for line in _memory_viz.segsum(snapshot).splitlines() if ": " in line)
    stacks = _memory_viz.memory(snapshot, format_flamegraph=str).splitlines()
    figures.append({
        "segments": int(totals["segments"]),
        "reserved": int(totals["total_reserved"]),
        "inUse": sum(int(line.rsplit(" ", 1)[1]) for line in stacks if ";active_allocated;" in line),
        "failures": _memory_viz.trace(snapshot).count("raise OutOfMemoryError"),
        "hasPlot": "<html>" in _memory_viz.trace_plot(snapshot),
    })
print(json.dumps(figures))
