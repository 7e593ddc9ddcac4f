"""A trial's sites."""

from typing import Annotated

from fastapi import Response

from app.api.routes.trials import NewSite, Recruitment, SiteVersion
from app.conduct import pauses, sites
from app.conduct.errors import NotFoundError
from app.conduct.history import Record
from app.conduct.inputs import Id
from app.conduct.roles import Permission
from app.web import forms
from app.web.forms import Field, Form, Values
from app.web.routing import FORM, router
from app.web.visits import Visit, needs

routes = router()
Manager = Annotated[Visit, needs(Permission.MANAGE_SITES)]


@routes.get("/sites")
def sites_page(visit: Annotated[Visit, needs(Permission.VIEW_TRIAL)]) -> Response:
    paused = visit.rows(pauses.visible_to(visit.actor, visit.trial).filter_by(arm=None, lifted=None))
    return visit.show("sites", sites=visit.sites.values(), paused={row["site"] for row in paused})


@routes.api_route("/sites/new", methods=FORM)
def new_site_page(visit: Annotated[Visit, needs(Permission.ADMINISTER_TRIAL)]) -> Response:
    def act(values: Values) -> Response:
        body = forms.checked(NewSite, values)
        sites.add_site(visit.service, **visit.who, site=body.id, **body.model_dump(exclude={"id"}))
        return visit.go("sites", f"The site {body.id} is added.")

    fields = [
        Field("id", "Site ID", hint="Letters, digits, - and _. It cannot be changed."),
        Field("time_zone", "Time zone", hint="Such as Europe/London or America/Chicago."),
        *_domains(visit, None),
    ]
    return forms.handle(visit, Form("Add a site", "Add site", fields, visit.url("sites")), act)


@routes.api_route("/sites/{site}/recruitment", methods=FORM)
def recruitment_page(visit: Manager, site: Id) -> Response:
    def act(values: Values) -> Response:
        sites.set_recruitment(visit.service, **visit.who, site=site, **dict(forms.checked(Recruitment, values)))
        return visit.go("sites", f"The site {site} is changed.")

    row = _find(visit, site)
    fields = [
        Field("status", "Recruitment", "choice", options=forms.labelled(["open", "closed"]), value=row["status"]),
        Field(
            "max_participants",
            "Most participants",
            "whole",
            "Leave it empty for no limit.",
            optional=True,
            value=str(row["max_participants"] or ""),
        ),
        *_domains(visit, row["domains"]),
        forms.reason(),
    ]
    return forms.handle(visit, Form(f"Recruitment at {site}", "Save", fields, visit.url("sites")), act)


@routes.api_route("/sites/{site}/version", methods=FORM)
def site_version_page(visit: Manager, site: Id) -> Response:
    def act(values: Values) -> Response:
        sites.release_version(visit.service, **visit.who, site=site, **dict(forms.checked(SiteVersion, values)))
        return visit.go("sites", f"The site {site} is on version {values['version']}.")

    fields = [
        Field("version", "Version of the design", "whole", value=str(visit.summary["design_version"])),
        forms.reason("Approvals", "Cite the site's approvals for this version."),
    ]
    facts = [("Present version", str(_find(visit, site)["design_version"]))]
    return forms.handle(
        visit, Form(f"Release a version to {site}", "Release", fields, visit.url("sites"), facts=facts), act
    )


def _find(visit: Visit, site: str) -> Record:
    if site not in visit.sites:
        raise NotFoundError(f"The trial has no site {site}.")
    return visit.sites[site]


def _domains(visit: Visit, own: list[str] | None) -> list[Field]:
    every = visit.design.domains
    return [Field("domains", "Domains", "choices", options=forms.labelled(every), value=own or every)] * (
        len(every) > 1
    )
