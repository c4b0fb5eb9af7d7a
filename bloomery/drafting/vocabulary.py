"""What names suggest. These are hunches: where the values can confirm one, the caller asks them."""

import re


def _words(choices: str, *, or_ending: str = "(?!)") -> re.Pattern[str]:
    """Finds one of `choices` as a whole word of a snake-case name."""
    return re.compile(rf"(^|_)({choices})(_|$)|({or_ending})$")


IDENTIFIER = re.compile(r"(^|_)(id|uuid|guid|pk|fk|sk|no|nr|num|ref|sku)$|(key|code|number)$|^id_")
POSITION = _words("line|seq|sequence|position|index|version", or_ending="linenumber")
CODE = _words(
    "zip|zipcode|postal|postcode|plz|phone|mobile|fax|tel|ssn|iban|isbn|ean|upc|card_number"
)
TIME = _words("date|day|time|timestamp|ts|dt|datum|created|updated", or_ending="date|_at|_on")
PERSONAL = _words(
    "e_?mail|(first|last|middle|full|given|family|maiden|sur|user)_?name|(tele)?phone|mobile|fax"
    "|address|street|zip(code)?|postal|postcode|ssn|iban|passport|card_number|ip|dob"
    "|birth(day|date)?|password|salary"
)
PERSON = _words("customer|user|client|person|employee|contact|member|patient|student|buyer|lead")
NOT_SUMMABLE = _words(
    "unit_(price|cost)|rate|ratio|pct|percent(age)?|avg|average|per|year|quarter|month|week|day|age"
    "|lat|latitude|lon|lng|longitude|score|rating|rank|temperature|status|type|is|has|flag",
    or_ending="priority",
)
PROPORTION = _words("discount|tax|share|margin")
LEVEL = _words("balance|stock|inventory|level|on_hand|headcount")

_LAYER = re.compile(r"^(raw|src|stg|staging|tbl|dim|fact|fct)_(?=[a-z])|_(raw|export|data)$")
_SINGULARS = {
    r"people$": "person",
    r"children$": "child",
    r"(ss|us|is|series|species|news)$": r"\1",
    r"(movie|cookie)s$": r"\1",
    r"(?<=[^aeiou])ies$": "y",
    r"(ss|x|[^a]ch|sh|status|bonus|campus)es$": r"\1",
    r"(?<=..)s$": "",
}
_ID_AFFIX = re.compile(r"^id_|_?(uuid|guid|key|code|number)$|(^|_)(id|pk|fk|sk|no|nr|num|ref)$")
_TIME_SUFFIX = re.compile(r"_?(datetime|timestamp|date)$|_(at|on|time|ts|dt|day)$|^date_(of_)?")


def entity_name(table: str) -> str:
    """`raw_order_items` gives `order_item`. A year or a number at the end stays."""
    noun, number = re.split(r"(?=(?:_\d+)*$)", _LAYER.sub("", table), maxsplit=1)
    rules = (rule for rule in _SINGULARS.items() if re.search(rule[0], noun))
    pattern, singular = next(rules, ("$", ""))
    return re.sub(pattern, singular, noun) + number


def subject(name: str) -> str:
    """What an identifier identifies: `order` for `order_id`, and nothing for `id`."""
    return _ID_AFFIX.sub("", name)


def event(name: str) -> str:
    """What happened at a time: `shipped` for `shipped_at`."""
    return _TIME_SUFFIX.sub("", name)


def shared_prefix(names: list[str]) -> str:
    """The abbreviation that starts every column of some schemas, such as `ps_`."""
    starts = {found[0] if (found := re.match(r"[a-z]{1,3}_(?=.)", name)) else "" for name in names}
    return starts.pop() if len(starts) == 1 and len(names) > 1 else ""
