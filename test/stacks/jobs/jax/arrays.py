"""arrays.py leak|steady|pinned|caught|caught-then-large: small jobs that each run short of memory in one way."""

import sys

import jax
import jax.numpy as jnp

mode = sys.argv[1]
if mode.startswith("caught"):
    try:
        jnp.zeros((2000, 2**18)).block_until_ready()
    except jax.errors.JaxRuntimeError:
        pass
if mode == "pinned":
    host = jax.sharding.SingleDeviceSharding(jax.devices()[0], memory_kind="pinned_host")
    block = jnp.zeros(2**26, jnp.float32)
    kept = [jax.device_put(block, host).block_until_ready() for _ in range(5)]
else:
    step = jax.jit(lambda x: (x + 1, x * 2))
    x, kept = jnp.zeros((1024, 2048)), []
    for _ in range(120):
        x, y = step(x)
        y.block_until_ready()
        kept = kept + [y] if mode == "leak" else [y]
if mode == "caught-then-large":
    jnp.ones((800, 2**18)).block_until_ready()
print("finished")
