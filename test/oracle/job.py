"""A small training job that evaluates on a larger batch. Usage: [BATCH=512] job.py [LOGDIR]"""
import os
import sys

import numpy as np
import tensorflow as tf

# One thread, and a graph that is not rewritten, keep the need the same from run to run.
tf.config.threading.set_inter_op_parallelism_threads(1)
tf.config.threading.set_intra_op_parallelism_threads(1)
tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": True})


def train():
    import keras

    keras.utils.set_random_seed(0)
    layers = [keras.layers.Dense(width, "relu") for width in (1024, 512, 256)]
    model = keras.Sequential([keras.Input((256,)), *layers])
    model.compile("adam", "mse")
    batch = int(os.environ.get("BATCH", 512))
    data = np.zeros((8 * batch, 256), np.float32)
    for _ in range(2):
        model.train_on_batch(data[:batch], data[:batch])
    model.test_on_batch(data, data)
    print("FINISHED")


if len(sys.argv) > 1:
    tf.profiler.experimental.start(sys.argv[1], tf.profiler.experimental.ProfilerOptions(host_tracer_level=2))
train()
if len(sys.argv) > 1:
    tf.profiler.experimental.stop()
