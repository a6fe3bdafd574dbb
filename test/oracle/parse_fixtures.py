"""Parses every valid dump of a fixture kit with TensorFlow's own class, and prints each one's chunk count."""
import json
import sys
from pathlib import Path

from google.protobuf import json_format, text_format
from tensorflow.compiler.xla.tsl.protobuf.bfc_memory_map_pb2 import MemoryDump

kit = Path(sys.argv[1])
counts = {}
for scenario in json.loads((kit / "manifest.json").read_text("utf8"))["scenarios"]:
    for build in ("released", "debug"):
        files = scenario["files"][build]
        binary = MemoryDump.FromString((kit / files["binary"]).read_bytes())
        from_json = json_format.Parse((kit / files["json"]).read_text("utf8"), MemoryDump())
        from_text = text_format.Parse((kit / files["text"]).read_text("utf8"), MemoryDump())
        # Compared as text, since NaN is not equal to itself.
        assert str(binary) == str(from_json) == str(from_text), files
        counts[files["binary"]] = len(binary.chunk)
print(json.dumps(counts))
