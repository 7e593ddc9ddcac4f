"""Which kit a site gives out next."""

from datetime import date, datetime, timedelta
from functools import cache
from typing import Any
from zoneinfo import ZoneInfo

from sqlalchemy import CompoundSelect, bindparam, select, union_all

from app.conduct.history import History, Record
from app.conduct.tables import kits
from app.design import Design

LISTED, IN_STOCK, SEALED, DISPENSED, REMOVED = "listed", "in_stock", "sealed", "dispensed", "removed"


def needed_until(design: Design, site: Record, moment: datetime) -> date:
    """The day, in the site's zone, on which a kit given out at that moment must still be in date."""
    return (moment + timedelta(days=design.conduct.kit_days)).astimezone(ZoneInfo(site["time_zone"])).date()


def next_kits(history: History, design: Design, site: Record) -> dict[str, Record | None]:
    """By arm, in one statement. The order is random: going by expiry would show which kits on the shelf differ."""
    arms = design.layout.arms
    values: dict[str, Any] = {f"arm{index}": arm for index, arm in enumerate(arms)}
    values |= {"trial": history.trial["id"], "site": site["id"], "until": needed_until(design, site, history.now)}
    found = history.connection.execute(_first_of_each(len(arms)), values).mappings()
    return dict.fromkeys(arms) | {row["arm"]: row for row in found}


def dispense(history: History, kit: Record, participant: str) -> None:
    history.change(kits, kit, status=DISPENSED, participant=participant)


@cache
def _first_of_each(arms: int) -> CompoundSelect[*tuple[Any, ...]]:
    usable = select(*kits.c["entry", "code", "arm", "status", "participant"]).order_by(kits.c.rank).limit(1)
    usable = usable.filter_by(trial=bindparam("trial"), site=bindparam("site"), status=IN_STOCK)
    usable = usable.where(kits.c.expires_on >= bindparam("until"))
    return union_all(*(select(usable.filter_by(arm=bindparam(f"arm{index}")).subquery()) for index in range(arms)))
