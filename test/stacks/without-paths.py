"""Copies a snapshot from standard input to standard output, less the folders of this machine."""

import pickle
import re
import sys

snapshot = pickle.load(sys.stdin.buffer)
blocks = [block for segment in snapshot["segments"] for block in segment["blocks"]]
for holder in snapshot["segments"] + blocks + sum(snapshot["device_traces"], []):
    for frame in holder.get("frames", []):
        frame["filename"] = sys.intern(re.sub(r"^/.*?(lib/python.*|[^/]*)$", r"\1", frame["filename"]))
pickle.dump(snapshot, sys.stdout.buffer, protocol=4)
