"""arrays.py ragged|widening|padded|leak|steady|pinned: small jobs that each run short of memory in one way.

BEFORE is Python to run before the first op.
"""

import os
import sys

import tensorflow as tf

exec(os.environ.get("BEFORE", ""))
mode, kept = sys.argv[1], []


def block(mebibytes):
    return tf.zeros([mebibytes, 2**18])


if mode == "ragged":
    for size in [384, 864, 216, 1536, 600, 1944] * 4:
        scores = block(size)
        kept = kept[-3:] + [block(size // 10)]
        del scores
elif mode == "widening":
    for size in [240, 480, 960, 1920]:
        block(size)
elif mode == "padded":
    holes = [(block(1), block(250)) for _ in range(16)]
    kept = [pin for pin, _ in holes]
    del holes
    kept += [block(130) for _ in range(16)]
    kept += [block(110) for _ in range(16)]
elif mode == "pinned":
    on_gpu = block(100)
    with tf.device("/CPU:0"):
        kept = [tf.function(lambda x: x + 1)(on_gpu) for _ in range(3)]
else:
    x = block(8)
    for _ in range(120):
        x = tf.tanh(x + 1)
        kept = kept + [tf.square(x)] if mode == "leak" else [tf.square(x)]
print("finished")
