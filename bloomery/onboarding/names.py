"""Names that people wrote, as names that every engine takes unquoted."""

import re
import unicodedata

from bloomery_core.base.naming import MAX_NAME_BYTES

# Letters that Unicode does not split into a plain letter and an accent.
_LIGATURES = str.maketrans(
    {"æ": "ae", "ð": "d", "đ": "d", "ł": "l", "ø": "o", "œ": "oe", "ß": "ss", "þ": "th"}
    | {"\N{LATIN SMALL LETTER DOTLESS I}": "i"}
)
_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})")
_LATIN_ACCENTS = re.compile("(?<=[A-Za-z])[\u0300-\u036f]+")


def snake_case(text: str) -> str:
    """`Order Date`, `orderDate` and `ORDER-DATÉ` all give `order_date`. Other scripts stay."""
    unaccented = _LATIN_ACCENTS.sub("", unicodedata.normalize("NFKD", text))
    lowered = _WORD_START.sub("_", unaccented).lower().translate(_LIGATURES)
    letters = (
        letter if unicodedata.category(letter)[0] in "LMN" else " "
        for letter in unicodedata.normalize("NFC", lowered)
    )
    return "_".join("".join(letters).split())


def identifier(text: str, noun: str) -> str:
    """`text` in snake case, after `noun` if it does not start with a letter."""
    name = snake_case(text)
    name = name if name[:1].isalpha() else f"{noun}_{name}".rstrip("_")
    return name.encode()[:MAX_NAME_BYTES].decode(errors="ignore")


def ascii_identifier(text: str, noun: str, longest: int) -> str:
    """A name for a spec, which takes no other scripts."""
    plain = snake_case(text).encode("ascii", "ignore").decode()
    return identifier(plain, noun)[:longest].rstrip("_")


def plural(noun: str) -> str:
    if noun.endswith(("ss", "us", "x", "ch", "sh")):
        return f"{noun}es"
    return re.sub(r"(?<=[^aeiou])y$", "ie", noun) + "s" * (noun[-1].isalpha() and noun[-1] != "s")
