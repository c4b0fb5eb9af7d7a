"""dbt reads SQL and YAML alike as Jinja. These functions keep what is text as text."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

import yaml
from yaml.representer import SafeRepresenter
from yaml.resolver import Resolver

# Jinja obeys the first, turns the second into a line feed and drops the third. A brace before
# either of those would run into its replacement.
_ACTIVE = re.compile(r"\{(?=[{%#\r]|\n\Z)|\r|\n\Z")
_MAP_START, _MAP_END = yaml.MappingStartEvent(None, None, True), yaml.MappingEndEvent()
_LIST_START, _LIST_END = yaml.SequenceStartEvent(None, None, True), yaml.SequenceEndEvent()


def inert(text: str) -> str:
    """A template that renders as `text`."""
    if not ("{" in text or "}" in text or "\r" in text):
        return text  # dbt does not render it at all
    return _ACTIVE.sub(lambda found: jinja(repr(found[0])), text)


def inert_values(data: Any) -> Any:
    """dbt leaves a `filter` to MetricFlow, and renders every other string itself."""
    match data:
        case str():
            return inert(data)
        case list() | tuple():
            return [*map(inert_values, data)]
        case dict():
            return {k: v if k == "filter" else inert_values(v) for k, v in data.items()}
    return data


def jinja(expression: str) -> str:
    return "{{ " + expression + " }}"


def call(function: str, *arguments: object) -> str:
    return f"{function}({', '.join(map(repr, arguments))})"


def comment(text: str, mark: str = "--") -> str:
    return f"{mark} {inert(' '.join(text.split()))}\n"


def as_yaml(document: object) -> str:
    """As `yaml.dump` would write it, which takes five times as long to come to the same events."""
    start = yaml.StreamStartEvent(), yaml.DocumentStartEvent()
    events = (*start, *_events(document), yaml.DocumentEndEvent(), yaml.StreamEndEvent())
    text: str = yaml.emit(events, Dumper=yaml.CSafeDumper, allow_unicode=True, width=100)
    return text


def present(**entries: Any) -> dict[str, Any]:
    """The entries that say something."""
    return {key: value for key, value in entries.items() if value not in (None, "", [], {})}


def _events(data: object) -> Iterator[yaml.Event]:
    if isinstance(data, dict):
        yield _MAP_START
        for key, value in data.items():
            yield _scalar(key)
            yield from _events(value)
        yield _MAP_END
    elif isinstance(data, list | tuple):
        yield _LIST_START
        for item in data:
            yield from _events(item)
        yield _LIST_END
    else:
        yield _scalar(data)


@lru_cache(4096, typed=True)
def _scalar(value: object) -> yaml.Event:
    node = SafeRepresenter().represent_data(value)
    # Its tag is left out where a reader would infer it: from the bare text, or from quotes.
    tag_of: Callable[..., str] = Resolver().resolve
    is_inferred = tag_of(yaml.ScalarNode, node.value, (True, False)) == node.tag
    style = "|" if "\n" in node.value else None
    implicit = is_inferred, isinstance(value, str)
    return yaml.ScalarEvent(None, node.tag, implicit, node.value, style=style)
