import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

import emulax
from emulax.data.augmentation import Moves


def marks(count, seed=0, places=(0, 4)):
    """A bar, a corner or a blot, somewhere in the left or the right half."""
    rng, stamps = np.random.default_rng(seed), np.zeros((3, 3, 3))
    stamps[0, :, 1] = stamps[1, :, 0] = stamps[1, 2] = stamps[2] = 200
    label, image = rng.integers(3, size=count), rng.uniform(0, 40, (count, 8, 8))
    for each, kind in zip(image, label, strict=True):
        top, left = rng.integers(1, 4), rng.choice(places)
        each[top : top + 3, left : left + 3] += stamps[kind]
    return {"image": image.astype(np.uint8), "label": label}


def mirror(images):
    return images[:, None, :, ::-1]


def chances(model, data, **options):
    return np.array(list(model.predict(data, **options).probabilities["label"].values())).T


@pytest.fixture(scope="module")
def model():
    return emulax.fit(marks(150), outputs="label")


def test_moves_match_scipy():
    image = np.random.default_rng(0).random((6, 6, 2))
    copies = Moves.parse("shift(2) + rotate(20)", image.shape)(image.reshape(1, -1))[0]
    shifts = [(0, 0), (-2, 0), (0, -2), (2, 0), (0, 2)]
    expected = [ndimage.shift(image, (*each, 0), order=1, mode="nearest") for each in shifts]
    expected += [
        ndimage.rotate(image, a, reshape=False, order=1, mode="nearest") for a in (-20, 20)
    ]
    assert_allclose(copies, np.reshape(expected, (7, -1)), atol=1e-12)
    group = Moves.parse("turn, flip", image.shape)(image.reshape(1, -1))[0]
    turned = {np.rot90(each, k).tobytes() for each in (image, image[::-1]) for k in range(4)}
    assert {each.tobytes() for each in group} == turned


def test_the_command_line_classifies_a_file(command):
    np.savez("train.npz", **marks(150))
    np.savez("test.npz", **marks(100, 1))
    status, out, _ = command("fit", "train.npz", "--outputs", "label", "--model", "nngp", "-o", "m")
    assert status == 0 and "accuracy" in out
    assert (
        json.loads(command("evaluate", "m", "test.npz", "--json")[1])["outputs"]["label"][
            "accuracy"
        ]
        > 0.95
    )
    header = command("predict", "m", "test.npz")[1].splitlines()[0]
    assert header == "label,label_class,label_prob_0,label_prob_1,label_prob_2,in_range"
    assert command("inspect", "m")[0] == 0


def test_other_layouts_give_the_same_answer(model):
    new = marks(4, 1)["image"]
    expected = chances(model, new)
    for form in ({"pixels": new}, new[..., None], new[:, None].astype(np.float32)):
        assert_array_equal(chances(model, form), expected)
    assert_allclose(chances(model, new[0]), expected[:1])
    assert_allclose(model.as_function()({"image": new})["label"], expected, atol=1e-5)
    assert model.predict(marks(200, 1)).in_range.mean() > 0.9
    assert not model.predict(255 - new).in_range.any()
    assert model.predict(np.where(new == new[0, 0, 0], np.nan, new)).classes["label"][0] is None
    for bad, message in ((new / 255, "Scale them"), (new[:, 1:], "images of 8 by 8")):
        with pytest.raises(emulax.InputError, match=message):
            model.predict(bad)


def test_brightness_is_kept_where_it_tells_the_class():
    rng = np.random.default_rng(0)
    label = rng.integers(2, size=120)
    image = rng.random((120, 8, 8)) * (1 + label[:, None, None])
    assert emulax.fit(image, label).validation["y"]["accuracy"] > 0.95


@pytest.mark.parametrize("settings", [{}, {"inducing": 40}])
def test_a_flip_a_function_and_a_file_are_the_same_invariance(settings, tmp_path):
    left, new = marks(80, places=[0]), marks(60, 1, places=[0])
    mirrored = new | {"image": new["image"][:, :, ::-1]}
    options = {"outputs": "label", "model": "nngp", **settings}
    built_in = emulax.fit(left, augment="flip", **options)
    assert built_in.evaluate(mirrored)["label"]["accuracy"] > 0.95
    assert_allclose(chances(built_in, new), chances(built_in, mirrored), atol=1e-9)

    emulax.fit(left, copies=mirror, **options).save(tmp_path / "own")
    with pytest.raises(emulax.InputError, match="like="):
        emulax.load(tmp_path / "own")
    own = emulax.load(tmp_path / "own", like=mirror)
    assert_allclose(chances(own, new), chances(built_in, new), atol=1e-4)

    np.savez(tmp_path / "copies.npz", image=left["image"][:, :, ::-1], label=left["label"])
    from_file = emulax.fit(left, copies=tmp_path / "copies.npz", **options)
    assert_allclose(chances(from_file, new, copies=mirrored), chances(own, new))
    with pytest.raises(emulax.InputError, match="--copies"):
        from_file.predict(new)


def test_copies_are_matched_to_their_images_by_their_labels():
    data = marks(40)
    nested = np.stack([data["image"][:, ::-1], data["image"][:, :, ::-1]], axis=1)
    layouts = [
        {"image": nested, "label": data["label"]},
        {"image": nested.reshape(-1, 8, 8), "label": np.repeat(data["label"], 2)},
        {"image": nested.swapaxes(0, 1).reshape(-1, 8, 8), "label": np.tile(data["label"], 2)},
    ]
    found = [emulax.fit(data, outputs="label", copies=each).validation for each in layouts]
    assert found[0] == found[1] == found[2]
    wrong = np.where(np.arange(80) == 7, 9, layouts[1]["label"])
    for copies, message in [
        (layouts[1] | {"label": wrong}, "Copy 1 of image 3 .* label '9'"),
        ({"image": nested}, "needs the copies' labels"),
        (marks(50), "and of no other"),
    ]:
        with pytest.raises(emulax.InputError, match=message):
            emulax.fit(data, outputs="label", copies=copies)


@pytest.mark.parametrize("settings", [{}, {"inducing": 60}])
def test_no_copy_or_repeat_of_a_held_out_image_is_learned_from(settings):
    rng = np.random.default_rng(0)
    noise = {"image": rng.random((80, 8, 8)), "label": rng.integers(2, size=80)}
    twice = {name: np.concatenate([each, each]) for name, each in noise.items()}
    model = emulax.fit(twice, outputs="label", model="nngp", augment="shift(0.1)", **settings)
    assert model.validation["label"]["accuracy"] < 0.68 and model.verdict["label"].trust == "none"


def test_convolutions_with_pooling_know_a_mark_in_a_new_place():
    options = {"outputs": "label", "model": "nngp", "depth": 1}
    pooled = emulax.fit(marks(40, places=[1]), architecture="cnn", pool=True, **options)
    assert pooled.evaluate(marks(40, 1, places=[4]))["label"]["accuracy"] > 0.9


def test_a_thousand_digits_reach_the_published_accuracy(shared):
    train, test = (dict(np.load(shared / f"images/mnist_{each}.npz")) for each in ("train", "test"))
    model = emulax.fit(train["image"][:1000], train["label"][:1000])
    scores = model.evaluate(test["image"], test["label"])["y"]
    assert scores["accuracy"] > 0.92 and scores["calibration_error"] < 0.02


@pytest.mark.parametrize("how", [[], ["--set", "joint=true"], ["--bayesian"]])
def test_an_ensemble_of_cnns_and_its_members(command, how):
    np.savez("train.npz", **marks(300))
    np.savez("test.npz", **marks(100, 1))
    options = "--outputs", "label", "--model", "cnn", "--members", 2, "--set", "width=6", *how
    status, out, _ = command("fit", "train.npz", *options, "-o", "m")
    assert status == 0 and "member 1" in out
    scores = json.loads(command("evaluate", "m", "test.npz", "--members", "--json")[1])
    assert min(each["label"]["accuracy"] for each in [scores["outputs"], *scores["members"]]) > 0.9
    assert command("extract", "m", "--members", "1", "-o", "one")[0] == 0
    one, whole = emulax.load("one"), emulax.load("m")
    assert one.evaluate("test.npz") == scores["members"][1]
    assert one.validation["label"]["log_loss"] == whole.record.candidates[1]["log_loss"]
    assert command("extract", "m", "--members", "2", "-o", "one")[0] == 2
