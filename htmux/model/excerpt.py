"""Lists hold only the start of a long body. A screen fetches the rest when it needs it."""

from msgspec.structs import asdict, replace

from htmux.model.request import Request

EXCERPT_CHARACTERS = 8000


def excerpt_of(request: Request) -> Request:
    """The request itself, if its texts are short. A secret cannot be fetched, so it stays whole."""
    own = _cut({"body": request.body, "reason": request.reason})
    of_subject = _cut(asdict(request.subject)) if request.subject else {}
    if not (own or of_subject) or request.rules.is_secret:
        return request
    subject = request.subject and replace(request.subject, **of_subject)
    return replace(request, **own, subject=subject, is_excerpt=True)


def with_texts_of(whole: Request, newer: Request) -> Request:
    """Completes an excerpt. Those texts never change, but its comments and names can."""
    if whole.is_excerpt or not newer.is_excerpt:
        return newer
    texts = {"body": whole.body, "reason": whole.reason, "subject": whole.subject}
    return replace(newer, **texts, is_excerpt=False)


def _cut(texts: dict[str, str | None]) -> dict[str, str]:
    """The start of each text that is too long."""
    return {
        name: text[:EXCERPT_CHARACTERS]
        for name, text in texts.items()
        if text and len(text) > EXCERPT_CHARACTERS
    }
