"""What the `saas` and `events` samples must answer, worked out from their seeds in plain Python."""

import csv
import json
from collections import Counter, defaultdict
from datetime import date, datetime, timedelta
from decimal import ROUND_HALF_UP, Decimal
from itertools import pairwise

from bloomery.onboarding.scaffold.new_project import TEMPLATES
from integration_tests.harness.cases import Build

RUN_DATE = "2025-04-15"
MONTHS = [date(2024 + n // 12, n % 12 + 1, 1) for n in range(17)]


def seed(template, name):
    text = (TEMPLATES / template / f"common/seeds/{name}.csv").read_text()
    return list(csv.DictReader(text.splitlines()))


def share(part, whole):
    places = Decimal("1e-9")
    return (Decimal(part) / whole).quantize(places, ROUND_HALF_UP) if whole else None


def fees_before(day):
    """What each account pays once the feed has been played up to that day."""
    live = {}
    for change in seed("saas", "billing_changes"):
        if change["committed_at"] < str(day):
            live[change["subscription_id"]] = change
    fees = Counter()
    for change in live.values():
        fees[change["account_id"]] += Decimal(change["fee_cents"] or 0) / 100
    return +fees


def saas():
    closing = [fees_before(after) for after in MONTHS[1:]]
    by_month, cohorts, retention = [], defaultdict(set), []
    for n, now in enumerate(closing):
        before, year_ago = (closing[n - back] if n >= back else Counter() for back in (1, 12))
        kept = share(sum(now[account] for account in year_ago), year_ago.total())
        churn = share(len(before.keys() - now.keys()), len(before))
        by_month.append([MONTHS[n], now.total(), now.total() - before.total(), kept, churn])
        cohorts[n] = now.keys() - set().union(*cohorts.values())
        retention += [
            [MONTHS[first], n - first, share(len(accounts & now.keys()), len(accounts))]
            for first, accounts in cohorts.items()
            if accounts
        ]
    monthly = "recurring_revenue,net_new_revenue,net_revenue_retention,churn_rate"
    return Build(
        rows={
            "select month, movement from gold.mart_mrr where account_id = 3 and mrr <> month_ago": [
                ["2024-01-01", "new"],
                ["2024-04-01", "churn"],
                ["2024-09-01", "reactivation"],
            ],
        },
        query={
            f"--metrics {monthly} --by month": by_month,
            "--metrics cohort_retention --by cohort,age": retention,
        },
    )


def events():
    payloads = {
        row["event_id"]: json.loads(row["payload"]) for row in seed("events", "tracker_events")
    }
    trails = defaultdict(list)
    for event in payloads.values():
        if not event.get("bot"):
            trails[event["visitor"]].append(event | {"at": datetime.fromisoformat(event["at"])})

    credit, stages = Counter(), Counter()
    for trail in trails.values():
        gaps = pairwise(trail)
        starts = [trail[0], *(b for a, b in gaps if b["at"] - a["at"] > timedelta(minutes=30))]
        first = {event["name"]: event["at"] for event in reversed(trail)}
        stages["sessions"] += len(starts)
        if signup := first.get("signup"):
            touches = [start for start in starts if start["at"] <= signup]
            for touch in touches:
                channel = touch.get("utm", {}).get("source", "direct").lower()
                credit[channel] += share(1, len(touches))
            stages["signups"] += 1
            stages["soon"] += signup - touches[-1]["at"] <= timedelta(days=7)
            stages["bought"] += "purchase" in first and (first["purchase"] - signup).days < 14

    cost = Counter()
    for invoice in seed("events", "ads_spend"):
        cost[invoice["network"]] += Decimal(invoice["cost"])
    funnel = [share(stages["soon"], len(trails)), share(stages["bought"], stages["signups"])]
    return Build(
        query={
            "--metrics sessions,visitors,signups,signup_rate,purchase_rate": [
                [stages["sessions"], len(trails), stages["signups"], *funnel]
            ],
            "--metrics attributed_signups,cost_per_signup --by channel": [
                [channel, signups, share(cost[channel], signups) if channel in cost else None]
                for channel, signups in credit.items()
            ],
        },
    )
