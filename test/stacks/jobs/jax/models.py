"""models.py scan|conv BATCH [donated] [ckpt]: two training steps. It prints what XLA says that each needs."""

import json
import sys

import jax
import jax.numpy as jnp
import numpy as np

model, batch, options = sys.argv[1], int(sys.argv[2]), sys.argv[3:]
put = lambda *shape: jax.device_put(np.zeros(shape, np.float32))
staged = jax.checkpoint if "ckpt" in options else lambda block: block


def layer(x, weights):
    with jax.named_scope("layer"):
        return x + jnp.tanh(x @ weights["up"]) @ weights["down"], None


def scanned(params, x):
    with jax.named_scope("stack"):
        x, _ = jax.lax.scan(staged(layer), x, params)
    return (x**2).mean()


def convolve(x, kernel):
    x = jax.lax.conv_general_dilated(x, kernel, (1, 1), "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC"))
    return jax.nn.gelu(x)


def convolved(params, x):
    for name, kernel in params.items():
        with jax.named_scope(name):
            x = staged(convolve)(x, kernel)
    return (x**2).mean()


if model == "scan":
    loss, params, shape = scanned, {"up": put(8, 256, 1024), "down": put(8, 1024, 256)}, (batch, 128, 256)
else:
    loss, params, shape = convolved, {f"conv{i}": put(3, 3, 32, 32) for i in range(6)}, (batch, 64, 64, 32)


def update(params, x):
    value, gradients = jax.value_and_grad(loss)(params, x)
    return jax.tree.map(lambda p, g: p - 0.1 * g, params, gradients), value


step = jax.jit(update, donate_argnames="params" if "donated" in options else ())
for _ in range(12):
    params, value = step(params, put(*shape))
    value.block_until_ready()
plan = step.lower(params, put(*shape)).compile().memory_analysis()
parts = {"argumentBytes": "argument", "outputBytes": "output", "donatedBytes": "alias", "temporaryBytes": "temp"}
print("finished", json.dumps({key: getattr(plan, f"{part}_size_in_bytes") for key, part in parts.items()}))
