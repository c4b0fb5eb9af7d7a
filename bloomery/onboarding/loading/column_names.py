"""A name of its own for each column of a file, whatever the headers are."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from bloomery.onboarding.names import identifier, snake_case
from bloomery_core.base.naming import cut_name, unused
from bloomery_core.ir.entities import INGESTION_TYPES

# What tells `Margin %` from `Margin $`, where a file has both. A share always says so.
_SIGNS = {"%": "pct", "#": "no", "$": "dollar", "€": "eur", "£": "gbp", "¥": "yen", "+": "plus"}


def plain_name(header: str) -> str:
    """The name, if no other column wants it. A header with no letter or digit stays as it is."""
    if not (name := snake_case(header)):
        return header
    underscores = re.sub(r"[^_].*", "", header.strip(), flags=re.DOTALL)
    if underscores and underscores + name not in INGESTION_TYPES:
        return cut_name(underscores + name)
    return identifier(name, "column")


def column_names(headers: Sequence[str], stored: Collection[str] = ()) -> list[str]:
    """Where the table has a column for a header already, under another form of its name, that."""
    plain = [
        plain_name(header) if snake_case(header) else f"column_{position}"
        for position, header in enumerate(headers, 1)
    ]
    spellings = Counter(name for name, _ in set(zip(plain, map(_signs, headers), strict=True)))
    wanted = []
    for header, name in zip(headers, plain, strict=True):
        signed = cut_name(name, _signs(header))
        bare = identifier(name, "column")
        is_share = "%" in header and not re.search("pct|percent", name) and snake_case(header)
        is_stored_signed = signed in stored and (name not in stored or signed not in plain)
        if spellings[name] > 1 or is_stored_signed or (is_share and name not in stored):
            name = signed
        if bare in stored and name not in stored and name[0] == "_" and bare not in plain:
            name = bare  # a table from before names kept their underscores
        wanted.append(name)

    # The header that is spelled as the name gets it, so that their order does not matter.
    names, taken = list(wanted), set[str]()
    for position in sorted(range(len(wanted)), key=lambda n: headers[n] != wanted[n]):
        if (name := wanted[position]) in taken:
            names[position] = unused(name, {*taken, *wanted})
        taken.add(names[position])
    return _as_stored(names, wanted, list(stored))


def _as_stored(names: list[str], wanted: Sequence[str], stored: Sequence[str]) -> list[str]:
    """A header that repeats, as `Currency` after each amount, moves with its neighbour."""
    for repeated in (name for name, count in Counter(wanted).items() if count > 1):
        places = [place for place, name in enumerate(wanted) if name == repeated]
        ours = {names[place] for place in places}
        for step in (-1, 1):
            neighbours = dict(enumerate(stored, -step))
            beside = {neighbours.get(n): name for n, name in enumerate(stored) if name in ours}
            here = dict(enumerate(names, -step))
            found = [beside.get(here.get(place), "") for place in places]
            if set(found) == ours:
                for place, name in zip(places, found, strict=True):
                    names[place] = name
                break
    return names


def _signs(header: str) -> str:
    return "".join(f"_{word}" for sign, word in _SIGNS.items() if sign in header)
