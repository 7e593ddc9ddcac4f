"""Which kit a site gives out next."""

from collections.abc import Sequence
from datetime import date, datetime, timedelta
from functools import cache
from typing import Any
from zoneinfo import ZoneInfo

from sqlalchemy import bindparam, literal_column, select, union_all

from app.conduct.alerts import add_alert
from app.conduct.history import History, Record
from app.conduct.tables import kits
from app.design import Design
from app.infra.prepared import Prepared

LISTED, IN_STOCK, SEALED, DISPENSED, REMOVED = "listed", "in_stock", "sealed", "dispensed", "removed"


def needed_until(design: Design, site: Record, moment: datetime) -> date:
    """The day, in the site's zone, on which a kit given out at that moment must still be in date."""
    return (moment + timedelta(days=design.conduct.kit_days)).astimezone(ZoneInfo(site["time_zone"])).date()


def next_kits(history: History, design: Design, site: Record) -> dict[str, list[Record]]:
    """By arm, the next usable kits: one more than `low_stock`, if there are so many.

    The order is random, since going by expiry would show which of the kits on the shelf hold another arm.
    """
    arms = design.layout.arms
    values: dict[str, Any] = {f"arm{index}": arm for index, arm in enumerate(arms)}
    values |= {"trial": history.trial["id"], "site": site["id"], "until": needed_until(design, site, history.now)}
    found: dict[str, list[Record]] = {arm: [] for arm in arms}
    for row in _first_of_each(len(arms), design.conduct.low_stock + 1).rows(history.connection, values):
        found[row["arm"]].append(row)
    return {arm: sorted(rows, key=lambda row: row["rank"]) for arm, rows in found.items()}


def warn_if_low(history: History, design: Design, site: str, shelf: Sequence[Record]) -> None:
    """Once the first kit of `shelf` is taken. An entry of its own would mark the participants of the scarce arm."""
    left = len(shelf) - 1
    if left < design.conduct.low_stock:
        detail = f"The site {site} has {left} usable {'kit' if left == 1 else 'kits'} of {shelf[0]['arm']} left."
        add_alert(history, "stock", detail)


def dispense(history: History, kit: Record, participant: str) -> None:
    history.defer_change(kits, kit, status=DISPENSED, participant=participant)


@cache
def _first_of_each(arms: int, limit: int) -> Prepared:
    usable = select(*kits.c["entry", "code", "arm", "status", "participant", "rank"]).order_by(kits.c.rank)
    # With a parameter for the limit, PostgreSQL would plan the query again each time.
    usable = usable.limit(literal_column(str(limit)))
    usable = usable.filter_by(trial=bindparam("trial"), site=bindparam("site"), status=IN_STOCK)
    usable = usable.where(kits.c.expires_on >= bindparam("until"))
    of_each = (select(usable.filter_by(arm=bindparam(f"arm{index}")).subquery()) for index in range(arms))
    return Prepared(union_all(*of_each))
