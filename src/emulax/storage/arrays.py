"""The container: safetensors arrays, a JSON header, and a SHA-256 checksum over both."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from emulax.errors import InputError
from emulax.storage.atomic import replacing

Arrays = dict[str, np.ndarray]

_DIGEST = 64


def _checksum(header: str, arrays: Arrays) -> str:
    digest = hashlib.sha256(header.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype.str} {array.shape}".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()


def write(path: Path, header: Mapping[str, Any], arrays: Arrays) -> None:
    # safetensors scrambles an array that is not in C order.
    arrays = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    text = json.dumps(header, allow_nan=False)
    # One entry, as safetensors orders several at random and equal models should be equal files.
    metadata = {"emulax": _checksum(text, arrays) + text}
    with replacing(path) as stream:
        stream.write(safetensors.numpy.save(arrays, metadata))


def read(path: Path) -> tuple[dict[str, Any], Arrays]:
    if not path.is_file():
        raise InputError(f"There is no model file {path}.")
    try:
        with safetensors.safe_open(path, framework="numpy") as file:
            entry = (file.metadata() or {})["emulax"]
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error}.") from error
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{path} is not an emulax model file, or it is truncated or damaged ({error})."
        ) from error
    if _checksum(entry[_DIGEST:], arrays) != entry[:_DIGEST]:
        raise InputError(
            f"{path} was altered or damaged after it was written: its checksum does not match. "
            "Copy it again, or fit the model again."
        )
    return json.loads(entry[_DIGEST:]), arrays


def prefixed(prefix: str, arrays: Mapping[str, np.ndarray]) -> Arrays:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def section(prefix: str, arrays: Arrays) -> Arrays:
    start = f"{prefix}."
    return {
        key.removeprefix(start): value for key, value in arrays.items() if key.startswith(start)
    }
