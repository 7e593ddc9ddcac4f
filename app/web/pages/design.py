"""The design: reading it, editing it, simulating a draft, amending it, and opening the trial."""

from dataclasses import replace
from typing import Annotated, Any

from fastapi import Response
from sqlalchemy import select

from app.conduct import amendments, simulations, tables, trials
from app.conduct.inputs import Reasoned
from app.conduct.roles import Permission
from app.conduct.signatures import Meaning, with_signatures
from app.design import Design, parse_design, read_design
from app.reports.sections.design import in_words
from app.simulation.checks import read_scenarios
from app.web import documents, forms, records
from app.web.forms import Field, Form, Values
from app.web.pages.simulations import From
from app.web.routing import FORM, router
from app.web.visits import Visit, needs

routes = router()


@routes.get("/design")
def design_page(visit: Annotated[Visit, needs(Permission.VIEW_RESULTS)]) -> Response:
    own = tables.designs.c
    listed = select(*own["entry", "version", "hash", "at", "reason"]).filter_by(trial=visit.trial)
    versions = with_signatures(visit.service, visit.trial, visit.rows(listed.order_by(own.version.desc())))
    return visit.show("design", blocks=in_words(visit.design), versions=versions)


@routes.api_route("/design/edit", methods=FORM)
def edit_design_page(
    visit: Annotated[Visit, needs(Permission.SIMULATE)], example: str = "", simulation: From = None
) -> Response:
    def act(values: Values) -> Response:
        design = documents.parsed("design", values["design"], read_design)
        if visit.typed.get("_do") == "amend":
            return forms.show(visit, _amendment(visit, values["design"], design))
        if visit.typed.get("_do") != "simulate":
            return forms.show(visit, replace(form, context={**form.context, "blocks": in_words(design)}), visit.typed)
        scenarios = documents.parsed("scenarios", values["scenarios"] or "", lambda text: read_scenarios(text, design))
        settings = {"scenarios": scenarios.document, "trials": values["trials"], "seed": values["seed"]}
        number = simulations.request(visit.service, **visit.who, design=design.document, **settings)
        return visit.go(f"simulations/{number}")

    design, scenarios = _start(visit, example, simulation) if visit.request.method == "GET" else ("", "")
    fields = [
        Field("design", "Design", "document", value=design),
        forms.lenient(Field("scenarios", "Scenarios", "document", "What is true in each world.", value=scenarios)),
        Field("trials", "Trials for each scenario", "whole", value="1000"),
        Field("seed", "Seed", "whole", value="1"),
    ]
    shown = {"examples": documents.examples(), "example": example, "blocks": None}
    form = Form("Edit and simulate", "Check", fields, template="editor", context=shown)
    return forms.handle(visit, form, act)


@routes.post("/design/amend")
def amend_page(visit: Annotated[Visit, needs(Permission.AMEND)]) -> Response:
    def act(values: Values) -> Response:
        forms.require_unchanged(values["hash"], visit.design.hash)
        terms: Values = {"reason": forms.checked(Reasoned, values).reason, "close": values.get("close") or []}
        terms |= {"document": design.document, "earlier_factors": records.group(values, "earlier_factors")}
        row = amendments.amend(visit.service, actor=values["signer"], trial=visit.trial, **terms)
        return visit.go("design", f"Version {row['version']} is saved.")

    text = str(visit.typed.get("design", ""))
    design = documents.parsed("design", text, read_design)
    return forms.handle(visit, _amendment(visit, text, design), act)


@routes.api_route("/activate", methods=FORM)
def activate_page(visit: Annotated[Visit, needs(Permission.CONDUCT_TRIAL)]) -> Response:
    def act(values: Values) -> Response:
        forms.require_unchanged(values["hash"], visit.design.hash)
        trials.activate(visit.service, actor=values["signer"], trial=visit.trial)
        return visit.go("", "The trial is open.")

    facts = [("Design", f"Version {visit.summary['design_version']}"), ("Its hash", visit.design.hash)]
    fields = [Field("hash", "Design", "hidden", value=visit.design.hash)]
    form = Form("Open the trial", "Sign and open", fields, visit.url("design"), facts=facts, proof="signature")
    return forms.handle(visit, replace(form, warning="Sites can randomize at once.", meaning=Meaning.ACTIVATION), act)


def _start(visit: Visit, example: str, simulation: int | None) -> tuple[str, str]:
    if example:
        return documents.example(example, "design"), documents.example(example, "scenarios")
    own = select(*tables.simulations.c["design", "scenarios"]).filter_by(trial=visit.trial)
    if simulation:
        row = visit.one(own.filter_by(id=simulation), "simulation")
        return documents.design_text(parse_design(row["design"])), documents.as_text(row["scenarios"])
    same = own.filter_by(design_hash=visit.design.hash, observed=False).order_by(tables.simulations.c.id.desc())
    found = [documents.as_text(row["scenarios"]) for row in visit.rows(same.limit(1))]
    found += [
        documents.example(name, "scenarios") for name, t in documents.examples().items() if t == visit.design.title
    ]
    return documents.design_text(visit.design), found[0] if found else documents.blank_scenarios(visit.design)


def _amendment(visit: Visit, text: str, design: Design) -> Form:
    old, fields = visit.design, [Field("design", "Design", "hidden", value=text)]
    fields.append(Field("hash", "Design", "hidden", value=old.hash))
    for name in ("scenarios", "trials", "seed"):  # For the way back to the editor.
        fields.append(Field(name, "", "hidden", optional=True, value=str(visit.typed.get(name, ""))))
    if visit.summary["status"] != "draft":
        arms = forms.as_they_are(old.layout.arms)
        fields.append(Field("close", "Arms to close", "choices", "They get no more participants.", arms, optional=True))
        for name in design.factors.keys() - old.factors.keys():
            own = records.factor_field(name, design.factors[name])
            fields.append(replace(own, name=f"earlier_factors.{name}", hint="For those randomized without it."))
    shown: dict[str, Any] = {"changes": documents.changes(old, design), "action": visit.url("design/amend")}
    title = f"Save as version {visit.summary['design_version'] + 1}"
    form = Form(title, "Sign and save", [*fields, forms.reason()], proof="signature", meaning=Meaning.AMENDMENT)
    return replace(form, template="amendment", context=shown)
