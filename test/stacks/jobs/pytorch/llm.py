"""The decoder that the workload `llm` stands for. It takes that workload's options, and --snapshot FILE."""
import argparse

import torch
from torch import nn
from torch.nn import functional as F
from torch.utils.checkpoint import checkpoint

parser = argparse.ArgumentParser()
for option in "depth width heads kv-heads hidden vocabulary batch accumulation".split():
    parser.add_argument(f"--{option}", type=int, required=True)
parser.add_argument("--lengths", type=int, nargs="+", required=True, help="one for each pass")
parser.add_argument("--checkpointing", action="store_true")
parser.add_argument("--optimizer", default="adamw")
parser.add_argument("--snapshot")
options = parser.parse_args()
WIDTH, HEAD = options.width, options.width // options.heads


class Norm(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.ones(WIDTH))

    def forward(self, x):
        return self.weight * (x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-6))


def rotate(x, cos, sin):
    return x * cos + x.roll(HEAD // 2, -1) * sin


class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        self.query = nn.Linear(WIDTH, WIDTH, bias=False)
        self.key = nn.Linear(WIDTH, options.kv_heads * HEAD, bias=False)
        self.value = nn.Linear(WIDTH, options.kv_heads * HEAD, bias=False)
        self.output = nn.Linear(WIDTH, WIDTH, bias=False)

    def forward(self, x, cos, sin):
        by_head = (*x.shape[:2], -1, HEAD)
        query = rotate(self.query(x).view(by_head), cos, sin).transpose(1, 2)
        key = rotate(self.key(x).view(by_head), cos, sin).transpose(1, 2)
        value = self.value(x).view(by_head).transpose(1, 2)
        context = F.scaled_dot_product_attention(query, key, value, is_causal=True, enable_gqa=True)
        return self.output(context.transpose(1, 2).flatten(2))


class FeedForward(nn.Module):
    def __init__(self):
        super().__init__()
        self.gate = nn.Linear(WIDTH, options.hidden, bias=False)
        self.up = nn.Linear(WIDTH, options.hidden, bias=False)
        self.down = nn.Linear(options.hidden, WIDTH, bias=False)

    def forward(self, x):
        return self.down(F.silu(self.gate(x)) * self.up(x))


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm_0, self.attention, self.norm_1, self.feed_forward = Norm(), Attention(), Norm(), FeedForward()

    def forward(self, x, cos, sin):
        x = x + self.attention(self.norm_0(x), cos, sin)
        return x + self.feed_forward(self.norm_1(x))


class Decoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(options.vocabulary, WIDTH)
        self.blocks = nn.ModuleList(Block() for _ in range(options.depth))
        self.norm = Norm()
        self.logits = nn.Linear(WIDTH, options.vocabulary, bias=False)

    def forward(self, tokens):
        cos, sin = (torch.ones(tokens.shape[1], 1, HEAD, dtype=torch.bfloat16, device="cuda") for _ in range(2))
        x = self.embedding(tokens)
        for block in self.blocks:
            x = checkpoint(block, x, cos, sin, use_reentrant=False) if options.checkpointing else block(x, cos, sin)
        return F.cross_entropy(self.logits(self.norm(x)).flatten(0, 1).float(), tokens.flatten())


def train():
    with torch.device("cuda"):
        model = Decoder()
    optimizer = torch.optim.AdamW(model.parameters(), fused=options.optimizer == "fused-adamw" or None)
    for done, length in enumerate(options.lengths, 1):
        with torch.autocast("cuda", torch.bfloat16):
            loss = model(torch.zeros(options.batch, length, dtype=torch.long, device="cuda"))
        loss.backward()
        if done % options.accumulation == 0:
            optimizer.step()
            optimizer.zero_grad()


if options.snapshot:
    torch.cuda.memory._record_memory_history(stacks="python")
train()
if options.snapshot:
    torch.cuda.memory._dump_snapshot(options.snapshot)
print("finished: peak allocated", torch.cuda.max_memory_allocated(), "reserved", torch.cuda.max_memory_reserved())
