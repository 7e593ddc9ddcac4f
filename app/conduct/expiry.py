"""Warning of kits that are about to expire. No allocation does: a site whose last lot expires simply stops."""

from datetime import timedelta

from sqlalchemy import Connection, select

from app.conduct.alerts import add_alert
from app.conduct.history import Record, changing, read_trial, trial_time
from app.conduct.in_force import design_of, sites_of
from app.conduct.roles import SCHEDULER
from app.conduct.service import Service
from app.conduct.stock import IN_STOCK, SEALED, needed_until
from app.conduct.tables import alerts, kits, trials

SECONDS = 3600  # Between a worker's checks.
NOTICE = timedelta(days=30)


def warn_of_expiry(service: Service) -> None:
    """Once for each lot at each site. Neither the alert nor its time depends on an arm."""
    with service.database.read() as connection:
        active = select(trials.c.id).filter_by(locked_at=None).where(trials.c.activated_at.is_not(None))
        names = connection.scalars(active).all()
        due = [name for name in names if _warnings(service, connection, read_trial(connection, name))]
    for trial in due:
        with changing(service, trial, SCHEDULER) as history:
            for detail in _warnings(service, history.connection, history.trial):
                history.begin("kit.expiring")
                add_alert(history, "stock", detail)


def _warnings(service: Service, connection: Connection, trial: Record) -> list[str]:
    """Those that have not been given yet."""
    name, soon = trial["id"], trial_time(service, trial) + NOTICE
    design, sites = design_of(connection, name, trial["design_version"]), sites_of(connection, name)
    lots = select(*kits.c["site", "lot", "expires_on"]).filter_by(trial=name).distinct()
    warnings = {
        f"The site {site} has kits of the lot {lot}, in stock or for envelopes, that expire on {expires_on}."
        for site, lot, expires_on in connection.execute(lots.where(kits.c.status.in_([IN_STOCK, SEALED])))
        if expires_on < needed_until(design, sites[site], soon)
    }
    return sorted(warnings - set(connection.scalars(select(alerts.c.detail).filter_by(trial=name, kind="stock"))))
