import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from numpy.testing import assert_allclose

from emulax.nn import MLP
from emulax.training import Batches, Cosine, Split, soap, train

RNG = np.random.default_rng(0)
X = RNG.normal(size=(50, 6)).astype(np.float32)


def loss(network, batch, key):
    return jnp.sum((network(batch[0]) - batch[1]) ** 2, axis=1)


@pytest.mark.parametrize("rows", [2, 4, 16])
def test_splitting_a_batch_changes_no_step(rows):
    def trained(**options):
        batches = Batches((X, np.sin(X[:, :2])), 13, seed=0)
        return train(
            loss,
            MLP(6, 2, 8, 1, seed=0),
            batches,
            optimizer=optax.sgd(0.05),
            steps=12,
            validation=batches,
            check_every=5,
            **options,
        )

    whole, split = trained(), trained(split=Split(rows))
    found = [(each.model, [check[:3] for check in each.history]) for each in (whole, split)]
    jax.tree.map(lambda a, b: assert_allclose(a, b, atol=1e-5), *found)


def test_gradients_flow_through_what_is_prepared_once():
    batches = Batches(lambda rows: (X[rows], 4 * X[rows]), 10, seed=0, rows=np.arange(50))
    split = Split(2, prepare=lambda root: root**2)
    root = train(
        lambda square, batch, key: jnp.mean((square * batch[0] - batch[1]) ** 2, axis=1),
        np.ones((), np.float32),
        batches,
        optimizer=optax.sgd(0.02),
        steps=60,
        split=split,
    ).model
    assert_allclose(root, 2, rtol=1e-4)


def test_soap_descends_a_rotated_valley_faster_than_adam():
    rng = np.random.default_rng(0)
    x = np.float32(X * np.logspace(0, -2, 6) @ np.linalg.qr(rng.normal(size=(6, 6)))[0])
    batches = Batches((x, np.float32(x @ rng.normal(size=(6, 4)))), 10, seed=0)

    def final_loss(optimizer):
        options = {"optimizer": optimizer, "steps": 500, "schedule": Cosine(), "split": Split(10)}
        return train(loss, MLP(6, 4, depth=0, seed=0), batches, **options).history[-1].loss

    assert final_loss(soap(0.05)) < 0.25 * final_loss(optax.adam(0.05))
