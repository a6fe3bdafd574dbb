"""A training step with jit_compile=True."""

import tensorflow as tf

weights = [tf.Variable(tf.zeros([1024, 1024])) for _ in range(3)]


@tf.function(jit_compile=True)
def train(x):
    with tf.GradientTape() as tape:
        for number, weight in enumerate(weights):
            with tf.name_scope(f"layer{number}"):
                x = tf.tanh(x @ weight)
        loss = tf.reduce_mean(x**2)
    for weight, gradient in zip(weights, tape.gradient(loss, weights)):
        weight.assign_sub(gradient)
    return loss


for _ in range(4):
    train(tf.zeros([8192, 1024]))
print("finished")
