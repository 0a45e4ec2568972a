import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from emulax.kernels.fence import fenced
from emulax.nn.mlp import MLP


class CNN(eqx.Module):
    """Convolutions four pixels wide, each of which halves the image and doubles the channels.

    They are matrix products. Under `vmap`, or in a loop, XLA's own are many times slower on a CPU.
    """

    convolutions: list[MLP]
    head: MLP
    shape: tuple[int, int, int] = eqx.field(static=True)

    def __init__(
        self,
        shape: tuple[int, int, int],
        outputs: int,
        width: int = 16,
        depth: int = 2,
        *,
        seed: int,
    ) -> None:
        rng, self.shape, self.convolutions = np.random.default_rng(seed), shape, []
        height, breadth, channels = shape
        for level in range(depth):
            size = 16 * channels, (channels := width * 2 ** min(level, 3))
            self.convolutions.append(MLP(*size, depth=0, seed=rng, last_gain=2**0.5))
            height, breadth = -(-height // 2), -(-breadth // 2)
        size = height * breadth * channels, outputs
        self.head = MLP(*size, 4 * width, 1, seed=rng, activation=jax.nn.relu)

    def __call__(self, x: Float[Array, "rows ..."]) -> Float[Array, "rows outputs"]:
        """Rows lie last inside, so that every copy of a pixel is of one long run of memory."""
        h = jnp.reshape(x, (len(x), -1)).T.reshape(*self.shape, len(x)).transpose(2, 0, 1, 3)
        for layer in self.convolutions:
            height, breadth = (-(-size // 2) for size in h.shape[1:3])
            ends = [
                (1, 2 * half + 1 - size)
                for half, size in zip((height, breadth), h.shape[1:3], strict=True)
            ]
            h = jnp.pad(h, [(0, 0), *ends, (0, 0)]).reshape(
                len(h), height + 1, 2, breadth + 1, 2, -1
            )
            h = h.transpose(2, 4, 0, 1, 3, 5).reshape(-1, height + 1, breadth + 1, len(x))
            # A number that all members share keeps the fence standing under vmap.
            h = fenced(h, jax.lax.optimization_barrier(jnp.zeros(())))
            patches = jnp.concatenate(
                [h[:, i : i + height, j : j + breadth] for i, j in np.ndindex(2, 2)]
            )
            h = jax.nn.relu(layer.by_column(patches.reshape(len(patches), -1)))
            h = h.reshape(-1, height, breadth, len(x))
        return self.head.by_column(h.reshape(-1, len(x))).T
