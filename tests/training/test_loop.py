import time

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from emulax import FitError
from emulax.training import Batches, Cosine, Deadline, EarlyStopping, member, stack, train

RNG = np.random.default_rng(0)
X = RNG.normal(size=(50, 3)).astype(np.float32)
Y = (X @ [1, -2, 0.5] + 0.3 + 0.1 * RNG.normal(size=50)).astype(np.float32)
START = {"w": np.zeros(3, np.float32), "b": np.zeros((), np.float32)}
SGD = optax.sgd(0.05)


def squares(model, batch, key):
    return (batch[0] @ model["w"] + model["b"] - batch[1]) ** 2


def batches(size=None, seed=0, **options):
    return Batches((X, Y), size, seed=seed, **options)


@pytest.mark.parametrize(
    ("optimizer", "size", "schedule"),
    [
        (optax.adam(0.1), 16, Cosine()),
        (optax.sgd(0.02, momentum=0.9), 16, Cosine(cycles=2)),
        (optax.lbfgs(), None, np.ones_like),
    ],
)
def test_reaches_the_least_squares_solution(optimizer, size, schedule):
    model = train(squares, START, batches(size), optimizer=optimizer, steps=420, schedule=schedule)[
        0
    ]
    exact = np.linalg.lstsq(np.c_[X, np.ones(50)], Y)[0]
    assert_allclose([*model["w"], model["b"]], exact, atol=5e-3)


def test_steps_equal_gradient_descent_by_hand():
    trained = train(squares, START, batches(32, shuffle=False), optimizer=SGD, steps=3)
    features, weights = np.c_[X, np.ones(50)], np.zeros(4)
    for rows in slice(25), slice(25, 50), slice(25):
        weights -= 0.05 * 2 * features[rows].T @ (features[rows] @ weights - Y[rows]) / 25
    assert_allclose([*trained.model["w"], trained.model["b"]], weights, rtol=1e-5)


def test_members_train_as_they_would_alone():
    sources = [batches(8, seed) for seed in range(3)]
    together = train(squares, stack([START] * 3), sources, optimizer=SGD, steps=20).model
    for place, source in enumerate(sources):
        alone = train(squares, START, source, optimizer=SGD, steps=20).model
        assert_allclose(member(together, place)["w"], alone["w"], rtol=1e-5)
    assert not np.allclose(together["w"][0], together["w"][1])


def test_frozen_parts_of_a_users_module_stay():
    network = eqx.nn.MLP(3, "scalar", 8, 1, key=jax.random.key(0))
    trained = train(
        lambda model, batch, key: (jax.vmap(model)(batch[0]) - batch[1]) ** 2,
        network,
        batches(),
        optimizer=optax.adamw(0.01, weight_decay=1.0),
        steps=10,
        frozen=lambda model: model.layers[0],
    ).model
    assert_array_equal(trained.layers[0].weight, network.layers[0].weight)
    assert not np.allclose(trained.layers[1].weight, network.layers[1].weight)


def test_each_step_has_its_own_key():
    def noise(model, batch, key):
        return jax.random.normal(key, (50,)) + 0 * model["b"]

    def losses(seed):
        run = train(noise, START, batches(seed=seed), optimizer=SGD, steps=4, check_every=1)
        return [check.loss[0] for check in run.history]

    assert losses(0) == losses(0)
    assert len({*losses(0), *losses(1)}) == 8


@pytest.mark.parametrize(("burn_in", "checks"), [(0, 6), (10, 13)])
def test_early_stopping_returns_the_best_weights(burn_in, checks):
    """The bias climbs by one a step, and the validation loss is least at 3."""
    trained = train(
        lambda model, batch, key: -model["b"] * jnp.ones(50),
        START,
        batches(),
        optimizer=optax.sgd(1.0),
        steps=100,
        check_every=1,
        validation=batches(),
        validation_loss=lambda model, batch, key: (model["b"] - 3) ** 2 * jnp.ones(50),
        stopping=EarlyStopping(patience=3, burn_in=burn_in),
    )
    assert (trained.stopped, len(trained.history)) == ("patience", checks)
    assert trained.model["b"] == pytest.approx(3)


def test_smoothing_averages_the_latest_checks():
    assert EarlyStopping(smoothing=2).score([[9.0], [1.0], [2.0]]) == [1.5]


def test_a_callback_sees_progress_and_can_stop():
    seen = []

    def watch(check, model):
        seen.append((check.step, model["w"].shape))
        return check.step == 100

    trained = train(squares, START, batches(), optimizer=SGD, steps=500, callbacks=[watch])
    assert (trained.stopped, seen) == ("callback", [(50, (3,)), (100, (3,))])


def test_a_time_limit_stops_and_is_reported():
    deadline, slow = Deadline(0.05), [lambda check, model: time.sleep(0.06)]
    trained = train(
        squares, START, batches(), optimizer=SGD, steps=10**6, deadline=deadline, callbacks=slow
    )
    assert (trained.stopped, len(trained.history), deadline.cut_short) == ("time", 1, True)


def test_divergence_names_the_step():
    def falls_through_zero(model, batch, key):
        return model["b"] + jax.lax.stop_gradient(jnp.log(model["b"] + 61.5)) * jnp.ones(50)

    with pytest.raises(FitError, match="diverged at step 63"):
        train(falls_through_zero, START, batches(), optimizer=optax.sgd(1.0), steps=200)


def test_a_loss_that_is_already_averaged_is_refused():
    with pytest.raises(ValueError, match="one number per row"):
        train(lambda *parts: squares(*parts).mean(), START, batches(), optimizer=SGD, steps=1)


def test_the_progress_bar_shows_on_a_terminal_only(capsys, monkeypatch):
    train(squares, START, batches(), optimizer=SGD, steps=1, progress=True)
    assert capsys.readouterr().err == ""
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    train(squares, START, batches(), optimizer=SGD, steps=1, progress=True)
    assert "Training" in capsys.readouterr().err
