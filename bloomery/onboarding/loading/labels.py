"""The words with which reports mark what is not a row of data."""

import re
from enum import IntEnum

_SUM = (
    r"totals?|totale|totali|totales|totaal|totaux|totais|totalt|sum|summe|summa|somme|somma|suma"
    r"|soma|gesamt|gesamtsumme|gesamtbetrag|gesamtergebnis|insgesamt|ergebnis|zusammen|ensemble"
    r"|i alt|yhteensä|razem|ogółem|łącznie|celkem|součet|spolu|összesen|ukupno|skupaj|kokku|kopā"
    r"|iš viso|toplam|jumlah|cyfanswm|iomlán|tổng|tổng cộng|итого|итог|всего|разом|усього|всього"
    r"|общо|σύνολο|المجموع|الإجمالي|סה.כ|कुल|รวม|합계|총계|overall|altogether|combined|cumulative|σ"  # noqa: RUF001
)
_PLAINLY_SUM = (
    r"(?:grand|sub|sous|net|gross|running|page|genel|ara)[- ]?(?:totals?|totale|totaal|toplam)"
    r"|total g[eé]n[eé]ral|total geral|totale complessivo|zwischensumme|endsumme|eindtotaal"
    r"|delsumma|общий итог|подытог|소계|合計|小計|総計|總計|合计|小计|总计|計"
)
_PLAINLY_BALANCE = (
    r"(?:opening|closing|beginning|ending|start|starting|end|previous|initial|final|daily"
    r"|end of day|available|current|ledger|statement) balance|balance (?:[bc]/?f(?:wd)?|forward)"
    r"|(?:brought|carried) forward|(?:anfangs|end|schluss|tages|begin|eind)(?:saldo|bestand)"
    r"|saldo (?:anterior|inicial|final|atual|actual|do dia|del día|iniziale|finale|precedente"
    r"|contabile|początkowe|końcowe)|s a l d o|(?:alter|neuer|letzter) (?:kontostand|saldo)"
    r"|(?:ancien|nouveau) solde|solde (?:initial|final|précédent|créditeur|débiteur)"
    r"|(?:ingående|utgående) saldo|(?:входящий|исходящий) остаток|前月繰越|繰越|期初余额|期末余额"
)
_BALANCE = rf"{_PLAINLY_BALANCE}|balance|saldo|kontostand|solde|übertrag"
_FIGURE = (
    r"average|avg|mean|median|min|max|minimum|maximum|count|mittelwert|durchschnitt|moyenne"
    rf"|promedio|{_BALANCE}"
)
_EDGE = r"[^\pL\pN]"

MENTION = rf"(?i)(^|{_EDGE})({_SUM}|{_PLAINLY_SUM}|{_FIGURE}|all)($|{_EDGE})|[計计]"
"""For DuckDB: finds every cell that `label_of` could rate, and some more."""

REMARK = re.compile(
    r"""
    [(\[]?[\d,.]+\ (rows?|records?|results?|items?|entries|transactions|lines|zeilen|lignes)\b.*
    | (number\ of\ |no\.?\ of\ |total\ )?(rows?|records?|entries|transactions)(\ count)?\s*(:.*)?
    | (sources?|notes?|nb|n\.b\.|quelle|stand|fuente|fonte|disclaimer|filters?(\ applied)?)\s*(:.*)?
    | (report\ |file\ |data\ )?(generated|exported|printed|downloaded|extracted|produced|prepared
      |erstellt|exportiert)(:|\ (on|at|by|from|with|am|von|\d+)\b).*
    | (created|updated|last\ updated|run)\ (on|at|by|with)\b.* | completion\ time:.*
    | \W*(end\ of\ (the\ )?(report|file|data|statement|list|export)|end|eof)\W*
    | (page|seite)\ \d+(\s*(of|von|/)\s*\d+)? | (©|\(c\)|copyright\b|confidential\b).*
    | (\#|\*+|//)\ .* | [-=_*~`]{3,} | \x1a
    """,
    re.IGNORECASE | re.VERBOSE | re.DOTALL,
)


class Label(IntEnum):
    NONE = 0
    POSSIBLE = 1
    """It starts as a total would, and as firms do: `Total Gas Ltd`, `All regions`."""
    LIKELY = 2
    """`Total`, `North total`. A firm may be called that too."""
    PLAIN = 3
    """`Subtotal`, `Total for March`."""


_FORMS = {
    Label.PLAIN: (
        rf".*\b({_PLAINLY_SUM})\b.*|.*[合小総總总][計计]|({_SUM})(\s*:| for | of | für | по ).*"
    ),
    Label.LIKELY: rf"(.*\W)?({_SUM})\W*(\(.*\))?",
    Label.POSSIBLE: rf"\W*({_SUM}|all)\b.*|.*\b({_SUM})\b.*",
}
_LABELS = {label: re.compile(form, re.IGNORECASE) for label, form in _FORMS.items()}
_OTHER_FIGURE, _ANY_BALANCE, _SURE_BALANCE = (
    re.compile(rf"\W*(balance )?({words})(\W*| (as of|as at|on|at|am|per|vom|au|al|em) .*)", re.I)
    for words in (_FIGURE, _BALANCE, _PLAINLY_BALANCE)
)
_LONGEST_LABEL = 100


def label_of(cell: str) -> Label:
    if len(cell) > _LONGEST_LABEL:
        return Label.NONE
    found = (label for label, form in _LABELS.items() if form.fullmatch(cell.strip()))
    return next(found, Label.NONE)


def names_a_statistic(cell: str) -> bool:
    """An average or a balance, which stands among the rows but is not their sum."""
    return bool(_OTHER_FIGURE.fullmatch(cell.strip()))


def balance_label(cell: str) -> Label:
    """A gym may be called `Balance`, but no payee `Closing balance`."""
    if _SURE_BALANCE.fullmatch(cell.strip()):
        return Label.PLAIN
    return Label.LIKELY if _ANY_BALANCE.fullmatch(cell.strip()) else Label.NONE
