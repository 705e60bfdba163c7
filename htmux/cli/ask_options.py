"""The options that every kind of question takes, and asking with them."""

from __future__ import annotations

from htmux.cli.declare import Argument, Flag, Option, Repeated, UsageError
from htmux.cli.exits import Exit
from htmux.cli.output import json_option, print_json, print_line
from htmux.cli.response import ask_and_wait, exit_code, print_response, print_why_unanswered
from htmux.cli.values import duration_option, read_text
from htmux.client.asker import Asker
from htmux.client.wire import Json
from htmux.model import limits

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    _F = TypeVar("_F", bound=Callable[..., Any])


def stack(*decorators: Callable[[Any], Any]) -> Callable[[_F], _F]:
    def apply(command: _F) -> _F:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


PLACE_OPTIONS = (
    Option("--agent-id --agent", help="The name of who is asking.  [env: HT_AGENT]"),
    Option(
        "--surface",
        "surface_id",
        help="Where it comes from; by default this pane.  [env: HT_SURFACE]",
    ),
    Option("--workspace", help="The group that the inbox lists it in.  [env: HT_WORKSPACE]"),
)
CONTENT_OPTIONS = (
    Argument("bare_title", metavar="[TITLE]"),
    Option("--title", help="The same as TITLE, but it may start with a dash."),
    Option("--body", help="What the person needs to know."),
    Option("--body-file", metavar="FILE", help="The body from a file, or - for standard input."),
    Option(
        "--body-format",
        metavar="plain|markdown|diff|code",
        help="How to show the body; by default plain.",
    ),
    Option("--html", help="An explanation in HTML, which only the web inbox shows."),
    Option("--html-file", metavar="FILE", help="The HTML from a file, or - for standard input."),
    Repeated("--attach", metavar="FILE", help="A file to show with it; may be repeated."),
    Option(
        "--priority",
        metavar="low|medium|high|xhigh",
        help="Higher is listed first; by default medium.",
    ),
    *PLACE_OPTIONS,
)
timeout_option = duration_option(
    "--timeout",
    "timeout_ms",
    help="Exit 2 if nobody has answered after this long: 30s, 5m, 2h. A number without a unit "
    "is milliseconds. By default, or with 0, there is no limit.",
)
QUESTION_OPTIONS = (
    *CONTENT_OPTIONS,
    timeout_option,
    Option(
        "--if-unattended",
        metavar="wait|cancel|skip",
        help="What to do if no terminal, inbox or chat could show the question, as in CI. "
        "The default is wait. cancel exits 3. skip does too, but it skips a skippable form.",
    ),
    Option(
        "--key",
        help="Keep the question open if this command is killed. Ask again with the same key to "
        "get the answer.",
    ),
    Flag("--detach", help="Do not wait: print an id for `ht ask wait`."),
    Flag("--resume", help="With --detach, for an agent in tmux: it gets the answer as a prompt."),
    json_option,
)
not_secret_option = Flag(
    "--not-secret", help="Ask even though the question seems to ask for a password or key."
)


def read_content(options: Json, *, needs_title: bool = True) -> Json:
    """Options as params: the title from either place, and the body and HTML from their files."""
    params = dict(options)
    if (bare_title := params.pop("bare_title")) is not None:
        if params["title"] is not None:
            raise UsageError("Give the title once, and in quotes if it has spaces.")
        params["title"] = bare_title
    if needs_title and params["title"] is None:
        raise UsageError('A title is needed: --title "Ship it?"')
    if params.get("html_file") == "-" == params.get("body_file"):
        raise UsageError("Only one of --html-file and --body-file can be standard input.")
    if (html_file := params.pop("html_file", None)) is not None:
        if params["html"] is not None:
            raise UsageError("Give --html or --html-file, not both.")
        params["html"] = read_text(html_file, "the HTML", limits.HTML_BYTES)
    if (body_file := params.pop("body_file", None)) is not None:
        if params["body"] is not None:
            raise UsageError("Give --body or --body-file, not both.")
        params["body"] = read_text(body_file, "the body", limits.BODY_BYTES).removesuffix("\n")
    return params


def refuse_shared_input(spelling: str, path: str | None, options: Json) -> None:
    for other in ("body", "html"):
        if path == "-" == options[f"{other}_file"]:
            raise UsageError(f"Only one of {spelling} and --{other}-file can be standard input.")


def ask_with_options(
    kind: str, params: Json, print_outcome: Callable[[Json, Asker], Exit] | None = None
) -> Exit:
    """`print_outcome` replaces the usual output, and gives the exit code."""
    as_json, files = params.pop("as_json"), params.pop("attach")
    check = params.pop("check", False)
    if params["resume"] and not params["detach"]:
        raise UsageError("--resume needs --detach.")
    if check and params["detach"]:
        raise UsageError(
            "With --detach, --check would exit 0 before any answer. Use `ht ask wait ID --check`."
        )
    params["kind"] = kind
    if not params["detach"]:
        asker = Asker()
        response = ask_and_wait(asker, params, files)
        if print_outcome:
            return print_outcome(response, asker)
        return print_response(response, asker, as_json=as_json, check=check)
    with Asker() as asker:
        request_id = asker.detach(params, files)
    print_json({"request_id": request_id}) if as_json else print_line(request_id)
    if outcome := asker.immediate_response:
        print_why_unanswered(outcome)
        return exit_code(outcome, is_no=False)
    return Exit.ANSWERED
