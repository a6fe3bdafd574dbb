"""awkward.py MODE: small jobs that a recorder must not get wrong."""

import os
import sys

import torch

MiB = 2**20
mode = sys.argv[1]
exec(os.environ.get("BEFORE", ""))


def take(mebibytes):
    return torch.empty(mebibytes * MiB, dtype=torch.uint8, device="cuda")


def train(steps=12):
    weights = take(30)
    for step in range(steps):
        activations = [take(24) for _ in range(4)]
        del activations


if mode.startswith("caught"):
    try:
        take(5000)
    except torch.OutOfMemoryError as error:
        print(error, file=sys.stderr)
if mode == "own-history":
    take(3)
    torch.cuda.memory._record_memory_history(max_entries=5)
train()
if mode == "caught-then-large":
    take(2000)
if mode == "loader":
    for batch in torch.utils.data.DataLoader(range(8), batch_size=2, num_workers=2):
        batch.cuda()
if mode == "own-history":
    assert len(torch.cuda.memory._snapshot()["device_traces"][0]) == 5
print("finished")
