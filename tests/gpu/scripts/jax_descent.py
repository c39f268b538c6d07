"""Gradient descent in JAX. With "profile", one more step under JAX's profiler."""

import gzip
import json
import os
import sys
from pathlib import Path

# Autotuning launches as many kernels as its timings call for, so no two runs would agree.
os.environ["XLA_FLAGS"] = "--xla_gpu_autotune_level=0"
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"

import jax
import jax.numpy as jnp


@jax.jit
def step(weights, inputs):
    gradient = jax.grad(lambda w: jnp.mean(jnp.tanh(jnp.tanh(inputs @ w) @ w) ** 2))(weights)
    return weights - 0.1 * gradient


inputs = jnp.linspace(-1, 1, 128 * 64).reshape(128, 64)
weights = jnp.eye(64)
for _ in range(5):
    weights = step(weights, inputs)
print(f"{float(weights.sum()):.2f}")
if "profile" in sys.argv:
    with jax.profiler.trace("jax-profile", create_perfetto_trace=True):
        step(weights, inputs).block_until_ready()
    with gzip.open(max(Path("jax-profile").rglob("perfetto_trace.json.gz"))) as file:
        events = json.load(file)["traceEvents"]
    print("profiled", sum("kernel_details" in event.get("args", {}) for event in events))
