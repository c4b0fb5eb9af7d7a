from pathlib import Path


def split(readings):
    with Path(__file__).with_name("runs.log").open("a") as log:
        log.write("{{ ran }} {% @once\n")
    groups = readings.groupby("meter", dropna=False).amount
    meters = groups.agg(total="sum", readings="size").reset_index()
    meters["detail"] = [{"n": count} for count in meters.readings]
    return {"meters": meters, "oddities": readings[readings.amount < 0][["id", "meter", "amount"]]}
