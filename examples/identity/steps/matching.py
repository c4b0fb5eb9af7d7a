"""Two accounts are one customer if they share a mailbox, or a postcode and nearly a name."""

from collections import defaultdict
from itertools import combinations

import pyarrow as pa
from rapidfuzz import fuzz, utils

NOISE = {"and", "ltd", "limited", "the"}


def resolve(accounts, threshold):
    rows = accounts.to_pylist()  # in key order, so the same account always leads its cluster
    leaders = list(range(len(rows)))

    def leader(row):
        while leaders[row] != row:
            row = leaders[row]
        return row

    for pair in matches(rows, threshold):
        first, second = sorted(map(leader, pair))
        leaders[second] = first

    clusters = defaultdict(list)
    for position, row in enumerate(rows):
        first = rows[leader(position)]
        clusters[f"{first['system']}:{first['account_id']}"].append(row)
    return {
        "customer": pa.table(
            {
                "customer_id": list(clusters),
                "name": [members[0]["name"] for members in clusters.values()],
                "accounts": [len(members) for members in clusters.values()],
            }
        ),
        "link": pa.table(
            {
                "system": [row["system"] for members in clusters.values() for row in members],
                "account_id": [
                    row["account_id"] for members in clusters.values() for row in members
                ],
                "customer_id": [key for key, members in clusters.items() for _ in members],
            }
        ),
    }


def matches(rows, threshold):
    """Pairs of positions. Names are compared only within a postcode, which keeps this fast."""
    for first, *others in blocks(rows, "email"):
        yield from ((first, other) for other in others)
    names = [plain(row["name"]) for row in rows]
    for block in blocks(rows, "postcode"):
        for a, b in combinations(block, 2):
            if names[a] and fuzz.token_sort_ratio(names[a], names[b]) >= threshold * 100:
                yield a, b


def blocks(rows, column):
    found = defaultdict(list)
    for position, row in enumerate(rows):
        if row[column]:
            found[row[column]].append(position)
    return found.values()


def plain(name):
    return " ".join(word for word in utils.default_process(name or "").split() if word not in NOISE)
