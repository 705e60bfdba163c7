"""`ht completion`."""

import click

from htmux.cli.output import print_line


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"], case_sensitive=False))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the shell's completion script. It also completes the ids of open questions.

    \b
      eval "$(ht completion bash)"    in ~/.bashrc; the same for zsh
      ht completion fish | source     in config.fish
    """
    from click.shell_completion import get_completion_class

    completer = get_completion_class(shell)
    assert completer
    print_line(completer(context.find_root().command, {}, "ht", "_HT_COMPLETE").source())
