"""Tells credentials and personal data by their names, or by their values."""

import re
from collections.abc import Sequence
from typing import Literal

from bloomery.onboarding.drafting import vocabulary
from bloomery.onboarding.names import snake_case

_EMAIL = re.compile(r"\s*[^@\s]+@[^@\s]+\.\w+\s*")
_CREDENTIAL = re.compile(
    r"^(\$(2[aby]|argon2\w+|scrypt|[156])\$|pbkdf2[_:]\w+)"  # a password's hash
    r"|\beyJ[\w-]{8,}\.[\w-]{8,}\."  # a JSON Web Token
    r"|\b([sr]k_(live|test)_|sk-|gh[pousr]_|github_pat_|xox[abprs]-|AKIA|AIza)[\w-]{16,}"
    r"|^Bearer \S{16,}|PRIVATE KEY-----|://[^/\s:@]+:[^/\s@]+@"
)
_NAMED_VALUE = re.compile(r'"([^"]{2,40})"\s*:\s*"|[?&;](\w{2,40})=')


def classification(
    entity: str, name: str, examples: Sequence[str]
) -> Literal["pii", "secret"] | None:
    if _names_a_secret(name) or any(map(_holds_a_secret, examples)):
        return "secret"
    is_name = name.endswith("name") and vocabulary.PERSON.search(entity if name == "name" else name)
    is_named = vocabulary.PERSONAL.search(name) and not _is_about_a_channel(name)
    filled = [example for example in examples if example.strip()]
    is_email = 2 * sum(bool(_EMAIL.fullmatch(example)) for example in filled) > len(filled)
    return "pii" if is_name or is_named or is_email else None


def _is_about_a_channel(name: str) -> bool:
    """`mobile_clicks` and `email_sent_at` are no one's."""
    is_event = name.endswith(("_at", "_on", "_date")) and not vocabulary.BIRTH.search(name)
    return is_event or bool(vocabulary.COUNTED.search(name))


def _names_a_secret(name: str) -> bool:
    return bool(vocabulary.SECRET.search(name)) and not vocabulary.ABOUT_SECRET.search(name)


def _holds_a_secret(value: str) -> bool:
    """By its own look, or by a key inside its JSON or its URL."""
    keys = {snake_case(in_json or in_url) for in_json, in_url in _NAMED_VALUE.findall(value)}
    return bool(_CREDENTIAL.search(value)) or any(map(_names_a_secret, keys))
