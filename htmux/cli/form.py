"""`ht ask form`."""

from __future__ import annotations

from htmux.cli.ask_options import (
    QUESTION_OPTIONS,
    ask_with_options,
    not_secret_option,
    read_content,
    refuse_shared_input,
)
from htmux.cli.declare import Flag, Option, UsageError, command
from htmux.cli.exits import Exit
from htmux.cli.form_output import FormOutput
from htmux.cli.output import print_json, print_line
from htmux.cli.values import read_text
from htmux.cli.wait import FORM_OUTPUT_OPTIONS
from htmux.client.asker import Asker
from htmux.model import limits
from htmux.model.text import plural

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


@command(
    Option(
        "--file",
        "path",
        metavar="FILE",
        required=True,
        help="The form as JSON; - is standard input.",
    ),
    *FORM_OUTPUT_OPTIONS,
    Flag("--check", help="Exit 4 if it was skipped, or a required field has no answer."),
    Flag("--validate", help="Check that the form is valid, and do not ask it."),
    Flag("--preview", help="Fill it in here and print the response; store nothing."),
    not_secret_option,
    *QUESTION_OPTIONS,
    style="approval",
)
def form(
    path: str, get: str | None, shell: bool, validate: bool, preview: bool, **options: Any
) -> Exit:
    """Ask several things at once; prints JSON with `answers` by id.

    \b
      {"title": "Release 2.4", "body": "All tests pass.", "skippable": true, "questions": [
        {"id": "env", "type": "single", "prompt": "Where to?", "recommend": "stg",
         "choices": [{"id": "stg", "label": "Staging", "description": "No users"}, "prod"]},
        {"id": "day", "type": "date", "prompt": "Which day?",
         "when": {"id": "env", "equals": "prod"}}]}

    Each field needs id, type and prompt. It may have help, required (true by default), default,
    recommend, section and when. These are the types, with their own keys in parentheses:

    \b
      yesno, agree, info             single (choices, other, command)
      text (multiline, format)       multi (choices, other, min, max)
      list (min, max), file (max)    rank (choices)
      number (min, max, step, style: box, slider or stars)
      date, time, datetime, date_range (min, max)

    In a script, --get prints one field, and --shell gives a variable for each field:

    \b
      answers=$(ht ask form --file form.json --shell --check) || exit
      eval "$answers"; ./deploy "$ENV" "$DAY"
    """
    output = FormOutput(get, shell, options["check"], options["as_json"])
    if validate and preview:
        raise UsageError("Give --validate or --preview, not both.")
    if options["detach"] and not output.is_json:
        raise UsageError(
            "With --detach there is no answer yet. Give --get or --shell to `ht ask wait`."
        )
    refuse_shared_input("--file", path, options)
    params = read_content(options, needs_title=False)
    params["form"] = read_text(path, "the form", limits.LINE_BYTES)
    if validate or preview or options["check"] or not output.is_json:
        with Asker() as asker:
            request = asker.validate({**params, "kind": "form"})
        output.set_fields(request["questions"])
    if preview:
        from htmux.tui.preview import show_preview

        return output.print(show_preview(request))
    if not validate:
        return output.guard(lambda: ask_with_options("form", params, output.print))
    if options["as_json"]:
        print_json({"valid": True, "questions": request["questions"]})
    else:
        print_line(f"The form is valid: {plural(len(request['questions']), 'field')}.")
    return Exit.ANSWERED
