"""Several processes that fit one model. Each runs the same program, and they share its training."""

import contextlib
import functools
import importlib
import ipaddress
import os
import socket
from collections.abc import Callable, Generator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from emulax.errors import FitError, InputError

HEARTBEAT_SECONDS = 10
START_SECONDS = 120


def join(coordinator: str, processes: int, process_id: int) -> None:
    """Call before any other use of JAX. Process 0 listens on `coordinator`, and nowhere else."""
    host, _, port = coordinator.rpartition(":")
    if not (host and port.isdecimal() and int(port) < 2**16 and 0 <= process_id < processes):
        raise InputError(
            "Give the coordinator as HOST:PORT, and a process id from 0 up to the count."
        )
    try:
        address = socket.getaddrinfo(host.strip("[]"), None)[0][4][0]
    except OSError as error:
        raise InputError(f"Cannot find the coordinator {host}: {error.strerror}.") from error
    if ipaddress.ip_address(address).is_loopback:
        _keep_local(str(address))
    _initialize(
        coordinator_address=coordinator,
        num_processes=processes,
        process_id=process_id,
        coordinator_bind_address=coordinator,
        cluster_detection_method="deactivate",
    )


def join_slurm() -> None:
    """As `join`, with what Slurm's environment says. A step on one node stays on loopback."""
    try:
        place = {}
        if os.environ["SLURM_STEP_NUM_NODES"] == "1":
            _keep_local("127.0.0.1")
            address = f"127.0.0.1:{2**16 - 1 - int(os.environ['SLURM_JOB_ID']) % 4096}"
            place = {"coordinator_address": address, "coordinator_bind_address": address}
        _initialize(cluster_detection_method="slurm", **place)
    except (ValueError, KeyError) as error:
        raise InputError("This is no Slurm job step. Start it with srun.") from error


def _keep_local(address: str) -> None:
    """The CPUs' own channel would listen at the machine's name, and JAX has no option for it."""
    native = importlib.import_module("jaxlib._jax")
    local = functools.partial(native.make_gloo_tcp_collectives, hostname=address)
    vars(native)["make_gloo_tcp_collectives"] = local


def _initialize(**place: object) -> None:
    jax.config.update("jax_enable_preemption_service", False)  # it would swallow SIGTERM
    timeouts = {
        "heartbeat_timeout_seconds": HEARTBEAT_SECONDS,
        "initialization_timeout": START_SECONDS,
    }
    functools.partial(jax.distributed.initialize, **timeouts)(**place)


def several() -> bool:
    return jax.distributed.is_initialized() and jax.process_count() > 1


def share() -> slice:
    """This process's part of any list."""
    return slice(jax.process_index(), None, jax.process_count()) if several() else slice(0, None, 1)


def is_first() -> bool:
    """Only the first process logs and writes."""
    return share().start == 0


@contextlib.contextmanager
def together() -> Generator[None]:
    """Around whatever waits for the other processes."""
    try:
        yield
    except (ValueError, RuntimeError) as error:
        if not several() or not any(word in str(error) for word in ("Gloo", "gloo", "NCCL")):
            raise
        raise FitError(
            "Another process has stopped. Start them all again, with --resume."
        ) from error


@functools.cache
def _adder() -> tuple[NamedSharding, Callable]:
    mesh = Mesh(list({each.process_index: each for each in jax.devices()}.values()), "host")
    apart, whole = (NamedSharding(mesh, PartitionSpec(*axes)) for axes in (["host"], []))
    return apart, jax.jit(functools.partial(jnp.sum, axis=0), out_shardings=whole)


def summed(values: Any) -> np.ndarray:
    """Over the processes, so that all can decide alike. All must ask, in the same order."""
    values = np.asarray(values, float)
    if not several():
        return values
    apart, add = _adder()
    with together(), jax.enable_x64(True):
        return np.array(add(jax.make_array_from_process_local_data(apart, values[None])))


def gathered(value: float) -> np.ndarray:
    """Each process's value."""
    return summed(np.where(np.arange(share().step) == share().start, value, 0))
