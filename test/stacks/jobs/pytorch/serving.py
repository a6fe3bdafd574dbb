"""serving.py STEPS [SNAPSHOT]: trains on prompts of many lengths, and evaluates on a second stream."""

import os
import random
import sys

import torch
from torch import nn

steps, *snapshot = sys.argv[1:]
exec(os.environ.get("BEFORE", ""))


def work():
    layers = nn.TransformerEncoder(nn.TransformerEncoderLayer(256, 4, 1536, batch_first=True), 2)
    model = nn.Sequential(nn.Embedding(12000, 256), layers, nn.Linear(256, 12000)).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
    lengths, side = random.Random(7), torch.cuda.Stream()
    for step in range(int(steps)):
        tokens = torch.zeros(12, lengths.randint(16, 400), dtype=torch.long).cuda()
        nn.functional.cross_entropy(model(tokens).flatten(0, 1), tokens.flatten()).backward()
        optimizer.step()
        optimizer.zero_grad()
        if step % 5 == 4:
            with torch.cuda.stream(side), torch.no_grad():
                model(tokens[:2])
            tokens.record_stream(side)
        if step == 9:
            torch.cuda.empty_cache()


if snapshot:
    torch.cuda.memory._record_memory_history(stacks="python", max_entries=10**8)
try:
    work()
finally:
    if snapshot:
        torch.cuda.memory._dump_snapshot(snapshot[0])
print("finished")
