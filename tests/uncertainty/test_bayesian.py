import jax
import numpy as np
import optax
import pytest
from numpy.testing import assert_allclose
from scipy.signal import correlate
from scipy.special import log_softmax

import emulax
from emulax.nn import CNN, MLP
from emulax.training import Batches, Cosine, member, stack, train
from emulax.uncertainty import bayesian
from emulax.uncertainty.ensemble import joint_class_loss, of_members

RNG = np.random.default_rng(0)
X = np.float32(RNG.normal(size=(12, 2)) @ [[1, 0.6], [0, 0.8]])
Y = np.float32(X @ [1, -1] + RNG.normal(size=12))
PRECISION = X.T @ X + np.eye(2)
MEAN = np.linalg.solve(PRECISION, X.T @ Y)


def regression(weights, batch, key):
    return (batch[0] @ weights - batch[1]) ** 2 / 2


def test_bayes_by_backprop_finds_the_mean_field_posterior():
    found = train(
        bayesian.evidence_loss(regression, 1 / 12, prior=1.0),
        bayesian.Variational(np.zeros(2, np.float32), 0.1),
        Batches((X, Y), seed=0),
        optimizer=optax.adam(0.01),
        steps=6000,
        check_every=1000,
        schedule=Cosine(),
    ).model
    assert_allclose(found.mean, MEAN, atol=0.03)
    assert_allclose(np.exp(found.log_std), PRECISION.diagonal() ** -0.5, rtol=0.08)


def test_steins_particles_have_the_posteriors_mean_and_covariance():
    found = bayesian.train_members(
        regression,
        RNG.standard_normal((150, 2), np.float32),
        [Batches((X, Y), seed=0)],
        bayesian.Inference("stein", 12),
        optimizer=optax.adam(0.05),
        steps=300,
        schedule=Cosine(),
    )
    assert_allclose(found.mean(axis=0), MEAN, atol=0.02)
    assert_allclose(np.cov(found.T), np.linalg.inv(PRECISION), rtol=0.15)


def test_a_bayesian_mlp_tells_its_doubt_from_the_noise():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, 400)
    runs = {"x": x, "y": np.sin(3 * x) + 0.2 * rng.normal(size=400)}
    sizes = {"members": 2, "width": 16, "depth": 2, "steps": 600}
    model = emulax.fit(runs, outputs="y", model="mlp", bayesian="variational", **sizes)
    found = model.predict({"x": [0.0, 5.0]})
    doubt, noise = found.model_std["y"], found.noise_std["y"]
    assert (
        noise[0] == pytest.approx(0.2, rel=0.25) and doubt[0] < noise[0] and doubt[1] > 3 * doubt[0]
    )
    assert_allclose(np.hypot(doubt, noise), found.std["y"])
    means = [each.predict({"x": 5.0}).mean["y"][0] for each in model.each_member()]
    assert np.mean(means) == pytest.approx(found.mean["y"][1]) and means[0] != means[1]


def test_one_member_gets_intervals_of_its_own():
    """Without noise, the members' disagreement is most of the ensemble's error bar."""
    x, new = np.random.default_rng(0).random((2, 600, 3))
    sizes = {"members": 4, "width": 16, "depth": 2, "steps": 300, "transform": "none"}
    model = emulax.fit(x, np.sin(4 * x).prod(axis=1), model="mlp", **sizes)
    for each in model.each_member():
        assert 0.84 < each.evaluate(new, np.sin(4 * new).prod(axis=1))["y"]["coverage"] < 0.96


@pytest.mark.parametrize("method", ["variational", "stein"])
def test_an_operator_can_be_bayesian(method):
    f = np.sin(2 * np.pi * (np.arange(8) / 8 + np.random.default_rng(0).random((30, 1))))
    sizes = {
        "members": 1 + (method == "stein"),
        "width": 16,
        "depth": 1,
        "steps": 150,
        "optimizer": "adam",
    }
    model = emulax.fit(
        {"f": f, "u": 2 * f},
        outputs="u",
        model="deeponet",
        bayesian=method,
        learning_rate=0.03,
        **sizes,
    )
    networks = {len(each) for each in model.parameters().values()}
    assert networks == {8 if method == "variational" else 2}
    assert model.validation["u"]["relative_l2"] < 0.3


def test_joint_members_share_one_loss_and_one_always_takes_part():
    networks, labels = (
        stack([MLP(2, 3, 4, seed=seed, last_gain=5) for seed in range(3)]),
        np.arange(12) % 3,
    )
    own = np.stack([X, 2 * X, -X], axis=1)
    logits = np.stack([member(networks, i)(own[:, i]) for i in range(3)], axis=1)
    assert_allclose(of_members(networks, own, own=True), logits, atol=1e-5)
    key, rows = jax.random.key(0), np.arange(12)
    expected = -log_softmax(logits.mean(axis=1), axis=1)[rows, labels]
    assert_allclose(joint_class_loss(0.0, True)(networks, (own, labels), key), expected, atol=1e-5)
    alone = joint_class_loss(1.0, True)(networks, (own, labels), key)
    matches = np.isclose(-log_softmax(logits, axis=2)[rows, :, labels], alone[:, None], atol=1e-5)
    assert matches.any(axis=1).all() and matches.any(axis=0).all()


def test_the_cnns_products_are_a_strided_convolution():
    network, image = CNN((5, 6, 2), 3, width=1, depth=1, seed=0), RNG.normal(size=(5, 6, 2))
    window = network.convolutions[0].weights[0].reshape(2, 2, 2, 2, 2).transpose(0, 2, 1, 3, 4)
    full = correlate(np.pad(image, [(1, 2), (1, 1), (0, 0)]), window.reshape(4, 4, 2), "valid")
    expected = network.head(np.maximum(full[::2, ::2], 0).reshape(1, -1))
    assert_allclose(network(image[None]), expected, atol=1e-5)
