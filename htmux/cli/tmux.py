"""`ht tmux`."""

import contextlib
import subprocess

import click

from htmux.client.connect import connect
from htmux.client.origin import describe_origin


@click.group()
def tmux() -> None:
    """Add htmux's status labels and keys to tmux, or remove them.

    The first question from a pane adds them too.
    """


@tmux.command()
def init() -> None:
    """Add htmux's status labels, hooks and keys to this tmux server.

    To do so at every start, put this at the end of .tmux.conf: run-shell -b "ht tmux init"
    """
    with connect() as wire:
        for skipped in wire.call("tmux.init", origin=describe_origin()):
            click.echo(f"ht: {skipped}", err=True)


@tmux.command()
def uninstall() -> None:
    """Remove all that htmux added to this tmux server."""
    with connect() as wire:
        wire.call("tmux.uninstall", origin=describe_origin())


@tmux.command(hidden=True)
@click.argument("action")
@click.argument("client")
@click.argument("pane")
def press(action: str, client: str, pane: str) -> None:
    """The command that htmux's tmux keys run."""
    with connect() as wire:
        if action != "send":
            wire.call("tmux.press", origin=describe_origin(), action=action, client=client)
        elif not wire.call("task.send", surface_id=pane, origin=describe_origin())["sent"]:
            message = "htmux: nothing was sent; `ht task send` says why"
            with contextlib.suppress(OSError, subprocess.TimeoutExpired):
                subprocess.run(
                    ["tmux", "display-message", "-c", client, message], check=False, timeout=5
                )
