"""Prints what XProf's memory profile makes of each file that is named, as JSON."""
import json
import sys

from tensorflow.python.profiler.internal import _pywrap_profiler

figures = []
for path in sys.argv[1:]:
    text, _ = _pywrap_profiler.xspace_to_tools_data([path], "memory_profile")
    [(name, allocator)] = json.loads(text)["memoryProfilePerAllocator"].items()
    summary = allocator["profileSummary"]
    figures.append({"name": name, "peak": int(summary["peakStats"]["peakBytesInUse"]), "limit": int(summary["memoryCapacity"])})
print(json.dumps(figures))
