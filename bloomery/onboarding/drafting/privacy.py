"""Tells credentials and personal data by their names, or by their values."""

import re
from collections.abc import Sequence
from typing import Literal

from bloomery.onboarding.drafting import vocabulary
from bloomery.onboarding.names import snake_case

_EMAIL = re.compile(r"[\w+-]@[\w-]+(\.[\w-]+)*\.[^\W\d]{2}")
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
    names = {name, *(key for example in examples for key in _keys_in(example))}
    is_name = name == "name" and vocabulary.PERSON.search(entity)
    filled = [example for example in examples if example.strip()]
    has_emails = 2 * sum(bool(_EMAIL.search(example)) for example in filled) > len(filled)
    return "pii" if is_name or has_emails or any(map(_is_personal, names)) else None


def _is_personal(name: str) -> bool:
    if name.endswith("name") and vocabulary.PERSON.search(name):
        return True
    is_named = vocabulary.PERSONAL.search(name) and not _is_about_a_channel(name)
    return bool(is_named or vocabulary.PARTY.fullmatch(name))


def _is_about_a_channel(name: str) -> bool:
    """`mobile_clicks` and `email_sent_at` are no one's."""
    is_event = name.endswith(("_at", "_on", "_date")) and not vocabulary.BIRTH.search(name)
    return is_event or bool(vocabulary.COUNTED.search(name))


def _names_a_secret(name: str) -> bool:
    return bool(vocabulary.SECRET.search(name)) and not vocabulary.ABOUT_SECRET.search(name)


def _holds_a_secret(value: str) -> bool:
    """By its own look, or by a key inside its JSON or its URL."""
    return bool(_CREDENTIAL.search(value)) or any(map(_names_a_secret, _keys_in(value)))


def _keys_in(value: str) -> set[str]:
    return {snake_case(in_json or in_url) for in_json, in_url in _NAMED_VALUE.findall(value)}
