"""`ht away`."""

import click

from htmux.cli.output import json_option, print_json, print_line
from htmux.client.connect import connect


@click.command()
@click.argument("mode", required=False, type=click.Choice(["on", "off", "auto"], False))
@json_option
def away(mode: str | None, as_json: bool) -> None:
    """Show or set whether you are away from the desk.

    A chat with `when = "away"` gets questions only while you are away. `on` says that you are
    away, and `off` that you are at the desk. With `auto`, the default, you are away after two
    minutes without input to tmux, an inbox or the web inbox. `away_after` under `[presence]` in the
    config changes that time.
    """
    with connect() as wire:
        state = wire.call("presence.set", mode=mode) if mode else wire.call("presence.get")
    if as_json:
        print_json(state)
        return
    where = "away" if state["away"] else "at the desk"
    how = "auto: decided by your last input" if state["mode"] == "auto" else "until `ht away auto`"
    print_line(f"{where} ({how})")
