"""Answers an editor's questions. A file is named as in errors, and a place in it by its offset."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from sqlglot import Dialect

from bloomery_core.analysis.editing import grammar
from bloomery_core.analysis.editing.descriptions import description, summary
from bloomery_core.analysis.editing.outline import Site, last_site_up_to, sites_at, sites_in
from bloomery_core.analysis.editing.queries import model_in, words_in_query
from bloomery_core.analysis.editing.roles import role_of
from bloomery_core.analysis.editing.vocabulary import Role, Thing, Vocabulary
from bloomery_core.analysis.editing.words import CURSOR, Token, line_and_column, span_of, tokens_of
from bloomery_core.spec.model import SpecModel
from bloomery_core.spec.written import place_of
from bloomery_core.steps.bodies import SYNTAX

_RESERVED = Dialect.get_or_raise(SYNTAX).generator().RESERVED_KEYWORDS


class Completion(NamedTuple):
    label: str
    kind: str
    """That of a thing, or `key`, `value` or `function`."""
    text: str
    """What replaces the word before the cursor."""
    detail: str = ""
    documentation: str = ""


class Mention(NamedTuple):
    file: str
    start: int
    end: int
    thing: Thing
    declares: bool


class Hover(NamedTuple):
    start: int
    end: int
    markdown: str


@dataclass(frozen=True)
class Assistant:
    known: Vocabulary
    texts: Mapping[str, str]
    """Of each YAML and SQL file."""
    models: Mapping[str, type[SpecModel]]
    """What each YAML file is that is no spec, such as the settings."""

    def completions(self, file: str, offset: int) -> tuple[int, list[Completion]]:
        """Where the word before the cursor starts, and all that could stand there."""
        text = self.texts[file]
        start = offset - len(re.split(r"[^\w$@]|(?<!\w)@", text[max(offset - 200, 0) : offset])[-1])
        if _is_sql(file):
            words = words_in_query(text[:offset] + CURSOR + text[offset:], file, self.known)
            found = [each for word, role in words for each in self._names(word, role, True)]
        else:
            has_colon = bool(re.compile(r"\w*:").match(text, offset))
            sites = sites_at(text, offset)
            found = [each for site in sites for each in self._for_site(file, site, has_colon)]
        return start, [*{each.label: each for each in found}.values()]

    def hover(self, file: str, offset: int) -> Hover | None:
        if mention := self.mention_at(file, offset):
            return Hover(mention.start, mention.end, description(mention.thing, self.known))
        site = self._site_at(file, offset)
        if site and site.is_key:
            start, end = span_of(place_of(site.text), self.texts[file])
            about = grammar.keys_at(site, self._model(file, site)).get(site.text)
            return Hover(start, end, about) if about and offset <= end else None
        return None

    def mention_at(self, file: str, offset: int) -> Mention | None:
        if _is_sql(file):
            mentions = self._in_query(file)
        else:
            site = self._site_at(file, offset)
            mentions = self._in_site(file, site) if site else iter(())
        return next((each for each in mentions if each.start <= offset <= each.end), None)

    def references(self, thing: Thing) -> list[Mention]:
        """A field is mentioned by its name, which a mart's prefix may come before."""
        name, found = thing.name.lower(), dict[tuple[str, int, int], Mention]()
        aliases = (name, (getattr(thing.node, "canonical", None) or name).lower())
        for file, text in self.texts.items():
            if not any(each in text.lower() for each in aliases):
                continue
            if _is_sql(file):
                mentions = self._in_query(file)
            else:
                sites = (
                    s for s in sites_in(text, file) if any(a in s.text.lower() for a in aliases)
                )
                mentions = (each for site in sites for each in self._in_site(file, site))
            found |= {each[:3]: each for each in mentions if each.thing == thing}
        return [found[place] for place in sorted(found)]

    def table_at(self, file: str, offset: int) -> str | None:
        """What is defined at this place: `silver.<entity or model>`, or `gold.<mart or rollup>`."""
        if _is_sql(file):
            model = model_in(file, self.known)
            return f"silver.{model}" if model else None
        site = last_site_up_to(self.texts[file], offset)
        if site is None or not site.maps or file in self.models:
            return None
        match site.keys:
            case ("entities" | "marts" | "rollups" as section, name, *_):
                return f"{'silver' if section == 'entities' else 'gold'}.{name or site.text}"
        target = site.beside(0, "target")
        return f"silver.{target}" if target else None

    def _model(self, file: str, site: Site) -> type[SpecModel] | None:
        return self.models.get(file) or grammar.model_of(site)

    def _role(self, file: str, site: Site) -> Role:
        return Role() if file in self.models else role_of(site, self.known)

    def _site_at(self, file: str, offset: int) -> Site | None:
        """The last that starts at or before `offset`."""
        text = self.texts[file]
        cursor = line_and_column(offset, text)
        before = (s for s in sites_in(text, file) if s.text and s.text.span[1:3] <= cursor)
        return max(before, key=lambda site: site.text.span[1:3], default=None)

    def _in_site(self, file: str, site: Site) -> Iterator[Mention]:
        role, text, at = self._role(file, site), self.texts[file], place_of(site.text)
        place = span_of(at.within(0, 1), text)[0]
        # Escapes and folding move a scalar's words, and keep their order.
        for word in tokens_of(site.text) if role.names else ():
            start = text.find(word.text, place)
            place = start + len(word.text) if start >= 0 else place
            if start >= 0 and (thing := _meant(word, role)):
                yield Mention(file, start, place, thing, role.declares)

    def _in_query(self, file: str) -> Iterator[Mention]:
        for word, role in words_in_query(self.texts[file], file, self.known):
            if thing := _meant(word, role):
                yield Mention(file, word.start, word.end, thing, role.declares)

    def _for_site(self, file: str, site: Site, has_colon: bool) -> Iterator[Completion]:
        model, role = self._model(file, site), self._role(file, site)
        ending = ": " if site.is_key and not has_colon else ""
        if site.is_key:
            for key, about in grammar.keys_at(site, model).items():
                if key not in site.holders[-1]:
                    version = "1" if ending and key in grammar.versions() else ""
                    yield Completion(key, "key", key + ending + version, "", about)
        else:
            yield from (Completion(each, "value", each) for each in grammar.values_at(site, model))
        for word in tokens_of(site.text):
            names = self._names(word, role, False)
            yield from (each._replace(text=each.text + ending) for each in names)

    def _names(self, word: Token, role: Role, is_sql: bool) -> Iterator[Completion]:
        if CURSOR not in word.text or not word.name or role.declares:
            return
        qualifier = word.name.removesuffix(word.text).lower()
        for name, thing in role.names.items():
            label = name[len(qualifier) :]
            # What follows a dot is offered once that dot is typed.
            is_for_later = "." in label and (is_sql or name.partition(".")[0] in role.names)
            is_here = name.lower().startswith(qualifier) and not is_for_later
            if is_here and CURSOR not in name and role.fits(thing):
                is_keyword = is_sql and not word.is_quoted and label.lower() in _RESERVED
                text = f'"{label}"' if is_keyword else label
                yield Completion(
                    label, thing.kind, text, summary(thing), description(thing, self.known)
                )
        for name, (least, most) in () if qualifier or word.is_quoted else role.functions.items():
            count = f"{least}" if least == most else f"{least} to {most}"
            yield Completion(name.upper(), "function", name.upper(), f"{count} argument(s)")


def _meant(word: Token, role: Role) -> Thing | None:
    return role.find(word.name) if word.name and not (word.is_call and role.functions) else None


def _is_sql(file: str) -> bool:
    return file.lower().endswith(".sql")
