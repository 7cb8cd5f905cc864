"""`artn devices`."""

import logging
from argparse import Namespace

from artn_jax.cli.arguments import Commands, subcommand


def add_commands(commands: Commands) -> None:
    subcommand(commands, devices, "Show the devices in use, and warn of an unused accelerator.")


def devices(arguments: Namespace) -> None:
    from artn_jax.training import hardware

    print(hardware.describe())
    if warning := hardware.unused_accelerator():
        logging.getLogger(__name__).warning(warning)
