"""`viewmatch run`: watch the cameras of a configuration file, and report each change."""

import os
import signal
import sys
import time
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from viewmatch.cli.output import counted, say
from viewmatch.errors import ViewmatchError


def run_service(
    config: Annotated[
        Path, typer.Argument(metavar="CONFIG.toml", help="The file that lists the cameras and the outputs.")
    ],
    check: Annotated[bool, typer.Option("--check", help="Validate the file and exit.")] = False,
) -> None:
    """Watch several cameras, and send each change to standard output, MQTT and webhooks.

    Examples:
      viewmatch run home.toml --check
      viewmatch run home.toml
    """
    if not all(map(find_spec, ("paho", "httpx"))):
        raise ViewmatchError("the service needs its extra: pip install 'viewmatch[service]'")
    from viewmatch.service.config import read_config
    from viewmatch.service.running import Runner

    settings = read_config(config)
    if check:
        say(f"{config} is valid, and names {counted(len(settings.cameras), 'camera')}.")
        return
    # The handlers only append to a list. One that took a lock could deadlock with the code that it interrupts.
    signals: list[int] = []
    handlers = {
        one: signal.signal(one, lambda number, _: signals.append(number)) for one in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        runner = Runner(settings, sys.stdout.fileno())
        runner.start()
        while runner.has_work and not signals:
            time.sleep(0.2)
        has_ended, status = runner.stop(), int(any(camera.failed for camera in runner.cameras))
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    if not has_ended:
        os._exit(status)  # A normal exit would wait for the compiler, or unload a library that a thread still uses.
    raise typer.Exit(status)
