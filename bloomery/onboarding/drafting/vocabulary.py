"""What names suggest. These are hunches: where the values can confirm one, the caller asks them."""

import re
import tomllib
import unicodedata
from importlib.resources import files

_LISTS: dict[str, str] = tomllib.loads(
    files("bloomery.onboarding.drafting").joinpath("words.toml").read_text(encoding="utf-8")
)


def _choices(*lists: str) -> str:
    words = (word for name in lists for word in _LISTS[name].split())
    spaced = (f"*{w}*" if unicodedata.east_asian_width(w[0]) == "W" else w for w in words)
    return "|".join(word.replace("*", "[^_]*") for word in spaced)


def _anywhere(*lists: str) -> re.Pattern[str]:
    return re.compile(rf"(?:^|_)(?:{_choices(*lists)})(?:_|$)")


def _last(*lists: str) -> re.Pattern[str]:
    """Finds the word that a name is about: `cost` in `shipping_cost_net_eur`."""
    rest = rf"(?:_(?:{_choices('qualifier', 'currency_codes')}|\d+))*"
    return re.compile(rf"(?:^|_)(?:{_choices(*lists)}){rest}$")


AMOUNT, MONEY, PERHAPS_MONEY = _anywhere("amount"), _last("money"), _last("perhaps_money")
PROPORTION, LEDGER = _last("proportion"), _anywhere("ledger")
QUANTITY, COUNTED = _anywhere("quantity"), _last("counted")
PRICE, RATE, LEVEL = _anywhere("price"), _anywhere("rate"), _anywhere("level")
LABEL = re.compile(f"{_anywhere('label').pattern}|{_last('calendar').pattern}")
IDENTIFIER = re.compile(rf"(?:^|_)(?:{_choices('id')})(?:_\d)?$|^(?:{_choices('leading_id')})_")
POSITION, CODE = _last("position"), _anywhere("code")

DATE = re.compile(rf"{_anywhere('date').pattern}|(?<!up)date$|_at$|_on$")
TIME = re.compile(f"{DATE.pattern}|{_anywhere('time').pattern}")
BIRTH, CHANGED, LOADED = _anywhere("birth"), _anywhere("changed"), _anywhere("loaded")
SNAPSHOT, YEARLY = _anywhere("snapshot"), _anywhere("yearly")

PERSON, PRODUCT = _anywhere("customer", "employee", "person"), _anywhere("product")
RECURRING = _anywhere("customer", "employee", "person", "product", "recurring")
DOCUMENT, LINE = _anywhere("document"), _last("line")
CURRENCY, FOREIGN, CONVERTED = map(_anywhere, ("currency", "foreign", "converted"))
CURRENCY_CODES = frozenset(_LISTS["currency_codes"].upper().split())

PERSONAL, SECRET = _anywhere("personal", "birth"), _anywhere("secret")
PARTY = re.compile(rf"(?:{_choices('party')})_?name")
ABOUT_SECRET = re.compile(rf"_(?:{_choices('about_secret')})$|^(?:has|is)_|^pin_code$")

_KINDS = tuple(map(_last, ("customer", "employee", "product")))
_LAYER = re.compile(r"^(raw|src|stg|staging|tbl|dim|fact|fct)_(?=[a-z])|_(raw|export|data)$")
_FILE_WORDS = re.compile(r"(_(list|master|report|export|data|table|\d+))+$")
_SINGULARS = {
    r"people$": "person",
    r"children$": "child",
    r"(ss|us|is|series|species|news)$": r"\1",
    r"(movie|cookie)s$": r"\1",
    r"(?<=[^aeiou])ies$": "y",
    r"(ss|x|[^a]ch|sh|status|bonus|campus)es$": r"\1",
    r"(?<=..)s$": "",
}
_ID_AFFIX = re.compile(
    rf"^({_choices('leading_id')})(_|$)|_?(uuid|guid|key|code|number|nummer)$"
    r"|(^|_)(id|pk|fk|sk|no|nr|num|ref|reference)$"
)
_TIME_SUFFIX = re.compile(r"_?(datetime|timestamp|date)$|_(at|on|time|ts|dt|day)$|^date_(of_)?")
_LONGEST_ENDING = 5


def entity_name(table: str) -> str:
    """`raw_order_items` gives `order_item`. A year or a number at the end stays."""
    noun, number = re.split(r"(?=(?:_\d+)*$)", _LAYER.sub("", table), maxsplit=1)
    return _singular(noun) + number


def _singular(noun: str) -> str:
    rules = (rule for rule in _SINGULARS.items() if re.search(rule[0], noun))
    pattern, singular = next(rules, ("$", ""))
    return re.sub(pattern, singular, noun)


def subject(name: str) -> str:
    """What an identifier identifies: `order` for `order_id`, and nothing for `id`."""
    return _ID_AFFIX.sub("", name)


def is_short_for(thing: str, entity: str) -> bool:
    """Whether `thing` is the entity's noun, cut or inflected: `cust` for `shop_customer`."""
    nouns = _singular(_FILE_WORDS.sub("", entity))
    noun = nouns.rpartition("_")[2]
    if thing in (entity, nouns, noun):
        return True
    short, long = sorted((thing, noun), key=len)
    ending = long.removeprefix(short)
    is_cut = len(short) > 2 and ending != long and len(ending) <= _LONGEST_ENDING
    return is_cut and not LINE.search(ending)


def are_alike(thing: str, entity: str) -> bool:
    """Whether they are two words for one kind of thing, as `user` and `customer` are."""
    noun = _singular(_FILE_WORDS.sub("", entity))
    return any(kind.search(thing) and kind.search(noun) for kind in _KINDS)


def event(name: str) -> str:
    """What happened at a time: `shipped` for `shipped_at`."""
    return _TIME_SUFFIX.sub("", name)


def is_amount(name: str) -> bool:
    """Whether the name is that of something that adds up, whatever else it may say."""
    return any(words.search(name) for words in (AMOUNT, MONEY, QUANTITY, COUNTED))


def is_code(name: str) -> bool:
    return bool(CODE.search(name)) and not (is_amount(name) or DATE.search(name))


def shared_prefix(names: list[str]) -> str:
    """The abbreviation that starts every column of some schemas, such as `ps_`."""
    starts = {found[0] if (found := re.match(r"[a-z]{1,3}_(?=.)", name)) else "" for name in names}
    return starts.pop() if len(starts) == 1 and len(names) > 1 else ""
