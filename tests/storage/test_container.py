import numpy as np
import pytest
from numpy.testing import assert_array_equal

from emulax import InputError
from emulax.storage import arrays
from emulax.storage.atomic import check_writable, replacing

CONTENT = {
    "transposed": np.arange(6.0).reshape(2, 3).T,
    "scalar": np.asarray(3),
    "none": np.ones(0),
}


def test_round_trip(tmp_path):
    arrays.write(tmp_path / "new" / "file", {"Δ": [1.5]}, CONTENT)
    header, content = arrays.read(tmp_path / "new" / "file")
    assert header == {"Δ": [1.5]}
    for name, array in CONTENT.items():
        assert_array_equal(content[name], array, strict=True)


def test_every_flipped_bit_and_every_truncation_is_caught(tmp_path):
    path = tmp_path / "file"
    arrays.write(path, {"key": 1}, CONTENT)
    whole = path.read_bytes()
    for place, byte in enumerate(whole):
        for damaged in whole[:place], whole[:place] + bytes([byte ^ 2]) + whole[place + 1 :]:
            path.write_bytes(damaged)
            with pytest.raises(InputError, match="damaged"):
                arrays.read(path)


def test_an_interrupted_write_leaves_the_old_file_and_no_draft(tmp_path):
    (path := tmp_path / "file").write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as stream:
        stream.write(b"new")
        raise KeyboardInterrupt
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


def test_a_link_and_private_permissions_survive(tmp_path):
    (target := tmp_path / "file").touch(mode=0o600)
    (link := tmp_path / "link").symlink_to(target)
    with replacing(link) as stream:
        stream.write(b"new")
    assert (link.is_symlink(), target.read_text(), target.stat().st_mode & 0o777) == (
        True,
        "new",
        0o600,
    )
    with pytest.raises(InputError, match="one of the input files"):
        check_writable(link, [target])
