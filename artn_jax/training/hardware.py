"""Says which devices JAX uses, and finds an accelerator that it has missed."""

import os
import subprocess
from pathlib import Path

import jax


def describe() -> str:
    devices = jax.devices()
    return f"JAX {jax.__version__} computes on {len(devices)} x {devices[0].device_kind}."


def unused_accelerator() -> str | None:
    """A warning, if this machine has an accelerator and JAX is on the CPU."""
    if jax.default_backend() != "cpu":
        return None
    if _has_nvidia_card():
        kind, fix = "an NVIDIA GPU", "Install the extra cuda13, or cuda12 for a driver below 580"
    elif _has_tpu():
        kind, fix = "a TPU", "Install the extra tpu"
    else:
        return None
    if platforms := os.environ.get("JAX_PLATFORMS"):
        fix = f"Unset JAX_PLATFORMS, which is {platforms}"
    return f"This machine has {kind}, and JAX is not using it. {fix}, and restart Python."


def _has_nvidia_card() -> bool:
    try:
        listing = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True, timeout=30)
    except (OSError, subprocess.TimeoutExpired):
        return False
    return listing.stdout.startswith("GPU ")


def _has_tpu() -> bool:
    # Chips up to v4 are this device file. Colab and GKE announce later ones in the environment.
    return Path("/dev/accel0").exists() or bool(os.environ.get("TPU_ACCELERATOR_TYPE"))
