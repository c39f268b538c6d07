"""One small kernel in JAX, which takes most of the device as one allocation."""

import jax
import numpy as np

print(jax.jit(lambda x: 2 * x + 1)(np.arange(1000, dtype=np.float32))[-1])
