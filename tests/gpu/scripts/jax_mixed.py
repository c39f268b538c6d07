"""Trains a small attention model in JAX, which takes most of the device as one allocation."""

import jax
import jax.numpy as jnp


def loss_of(weights, tokens):
    hidden = weights["embed"][tokens]
    for mix in weights["mixes"]:
        normal = (hidden - hidden.mean(-1, keepdims=True)) / hidden.std(-1, keepdims=True)
        scores = jax.nn.softmax(normal @ normal.transpose(0, 2, 1) / 16)
        hidden = hidden + jax.nn.gelu(scores @ normal @ mix)
    logits = jax.nn.log_softmax(hidden @ weights["embed"].T)
    return -jnp.take_along_axis(logits, tokens[..., None], -1).mean()


@jax.jit
def descend(weights, tokens):
    loss, gradients = jax.value_and_grad(loss_of)(weights, tokens)
    return loss, jax.tree.map(lambda one, gradient: one - 0.1 * gradient, weights, gradients)


key = jax.random.key(0)
weights = {
    "embed": jax.random.normal(key, (1000, 256)) / 16,
    "mixes": [jax.random.normal(one, (256, 256)) / 16 for one in jax.random.split(key, 2)],
}
tokens = jax.random.randint(key, (8, 128), 0, 1000)
for _ in range(12):
    loss, weights = descend(weights, tokens)
    loss.block_until_ready()
print(f"{loss:.2f}")
