"""Files of named arrays: .npz, HDF5 and MATLAB."""

import zipfile
from collections import Counter
from pathlib import Path
from typing import IO, Any

import numpy as np

from emulax.data.readers.binary import refusing_damage
from emulax.errors import InputError

MOST_BYTES = 8e9
"""Of what must be read whole. HDF5 is read a few runs at a time, and has no limit."""

Named = dict[str, Any]
"""NumPy arrays, or HDF5 datasets that stay on disk."""


def arrays_at(path: str | Path) -> Named | None:
    """None, if this is no regular file of named arrays."""
    path = Path(path).expanduser()
    try:
        if not path.is_file():
            return None
        with path.open("rb") as stream:
            return arrays_in(path, stream.read(16), path.name)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def arrays_in(file: Path | IO[bytes], start: bytes, source: str) -> Named | None:
    with refusing_damage(source, "a file of named arrays"):
        if start.startswith(b"\x89HDF"):
            return _datasets(file)
        if start.startswith(b"MATLAB 7.3"):
            stored = _datasets(file).items()
            numeric = {k: v for k, v in stored if "#" not in v.name and _matlab_numbers(v)}
            _check_size(sum(each.nbytes for each in numeric.values()), source)
            return {name: _vector(each[()].T) for name, each in numeric.items()}
        if start.startswith(b"MATLAB 5.0"):
            from scipy.io import loadmat

            stored = loadmat(file).items()
            return {k: _vector(v) for k, v in stored if type(v) is np.ndarray and _is_plain(v)}
        if start.startswith(b"PK\x03\x04"):
            members = zipfile.ZipFile(file).infolist()
            if all(member.filename.endswith(".npy") for member in members):
                _check_size(sum(member.file_size for member in members), source)
                if not isinstance(file, Path):
                    file.seek(0)
                with np.load(file, allow_pickle=False) as archive:
                    return dict(archive)
    return None


def _datasets(file: Path | IO[bytes]) -> Named:
    """By their own names, or by their paths where names repeat."""
    import h5py

    found = {}
    h5py.File(file, "r").visititems(found.__setitem__)
    found = {path: each for path, each in found.items() if isinstance(each, h5py.Dataset)}
    repeats = Counter(Path(path).name for path in found)
    return {
        Path(path).name if repeats[Path(path).name] == 1 else path: (
            each.asstr()[()] if h5py.check_string_dtype(each.dtype) else each
        )
        for path, each in found.items()
        if each.shape is not None
    }


def _matlab_numbers(dataset: Any) -> bool:
    return _is_plain(dataset) and dataset.attrs.get("MATLAB_class") != b"char"


def _is_plain(array: Any) -> bool:
    return array.dtype.kind in "biufc"


def _vector(array: np.ndarray) -> np.ndarray:
    """MATLAB has no arrays of one axis."""
    return array.ravel() if array.ndim == 2 and 1 in array.shape else array


def _check_size(size: int, source: str) -> None:
    if size > MOST_BYTES:
        raise InputError(
            f"{source} holds more than the limit of {MOST_BYTES / 1e9:g} GB. Save it as HDF5, "
            "which is read a few runs at a time."
        )
