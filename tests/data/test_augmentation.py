import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

from emulax.data.augmentation import Moves


@pytest.mark.parametrize("xp", [np, jnp])
def test_whole_pixels_are_interpolated_as_floats(xp):
    copies = Moves((1, 2, 1), shift=0.5)(xp.asarray([[0, 255]], dtype=np.uint8))
    assert_allclose(copies[0], [[0, 255], [0, 255], [127.5, 255], [0, 255], [0, 127.5]])
