import jax
import numpy as np
import optax
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import rosen, rosen_der

from emulax.training import Batches, Cosine, Deadline
from emulax.training.bfgs import minimise
from emulax.training.cores import in_parallel


@given(rows=st.integers(1, 60), size=st.integers(1, 70), shuffle=st.booleans())
def test_an_epoch_holds_every_row_once(rows, size, shuffle):
    source = Batches(np.arange(rows), size, seed=1, shuffle=shuffle)
    values, weights = source.take(source.per_epoch, source.per_epoch)
    seen = values[weights > 0]
    assert_array_equal(np.sort(seen) if shuffle else seen, np.arange(rows))
    assert_allclose(weights.sum(axis=1), 1)


def test_batches_follow_from_the_seed_and_step():
    whole = Batches(np.arange(20), 5, seed=1).take(0, 8)[0]
    assert_array_equal(Batches(np.arange(20), 5, seed=1).take(5, 3)[0], whole[5:])
    assert (whole[:4] != whole[4:]).any()


def test_one_cycle_matches_optax():
    peer = optax.warmup_cosine_decay_schedule(0, 1, 10, 100)
    assert_allclose(Cosine(warmup=0.1)(np.arange(101) / 100), peer(np.arange(101)), atol=1e-6)


def test_cycles_decay_and_the_last_stays_flat():
    schedule = Cosine(warmup=0.2, cycles=2, peak_decay=0.5, final_flat=0.4)
    progress = np.array([0.05, 0.1, 0.3, 0.5, 0.6, 0.8, 0.9, 1])
    assert_allclose(schedule(progress), [0.5, 1, 0.5, 0, 0.5, 0.5, 0.25, 0], atol=1e-12)


def test_bfgs_solves_rosenbrock():
    best = minimise(
        lambda point: (rosen(point), rosen_der(point)),
        np.array([-1.2, 1]),
        np.eye(2),
        tolerance=1e-14,
        evaluations=300,
        deadline=Deadline(),
    )
    assert_allclose(best.point, 1, atol=1e-5)


def test_a_share_of_a_deadline_reports_to_the_whole():
    whole = Deadline(1000)
    assert not whole.share(0.5).passed() and not whole.cut_short
    assert whole.share(0).passed() and whole.cut_short


@pytest.mark.parametrize("x64", [False, True])
def test_workers_keep_the_order_and_the_precision(x64):
    with jax.enable_x64(x64):
        results = in_parallel(lambda item: (item, jax.enable_x64.value), range(5))
    assert results == [(item, x64) for item in range(5)]
