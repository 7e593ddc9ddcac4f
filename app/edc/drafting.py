"""A first mapping, for a person to finish. Whatever is not certain is left as TODO, which no mapping accepts."""

import json
import re
from collections.abc import Iterator, Sequence
from difflib import get_close_matches

from app.design import Design
from app.edc import catalogue
from app.edc.catalogue import Variable
from app.edc.cells import FLAGS, MISSING, matcher
from app.edc.mapping import UNDECIDED
from app.edc.mapping_checks import levels_of, parts_of, targets
from app.edc.table import EVENT, Table, plain
from app.errors import InputError
from app.stats.part import listed, unknown

_IDS = ("participant", "participant_id", "USUBJID", "record_id", "study_id", "patient_id", "subject_id", "id")
_ARMS = ("arm", "TRT01P", "TRTP", "treatment")
_BINARY = ("0", "1")


def draft(design: Design, table: Table, chosen: dict[str, str]) -> str:
    """YAML. `chosen` gives the field for `participant`, `arm`, a factor, an endpoint or `endpoint.visit`."""
    drafter = _Drafter(table, chosen)
    lines = list(drafter.lines(design))
    for key in sorted(chosen.keys() - set(drafter.keys)):
        raise InputError(unknown("factor, endpoint or visit", key, drafter.keys))
    return "\n".join(lines)


class _Drafter:
    def __init__(self, table: Table, chosen: dict[str, str]) -> None:
        declared = catalogue.declared(table)
        self.variables = {plain(each.name): each for each in declared or catalogue.seen(table)}
        self.chosen, self.keys = chosen, list[str]()
        self.ids = [declared[0].name] if declared else _IDS  # A REDCap project's first field is its id.
        at = None if declared else table.find(EVENT[0])
        self.events = [] if at is None else list(dict.fromkeys(filter(None, table.column(at))))

    def lines(self, design: Design) -> Iterator[str]:
        yield f"# A draft. Check each line, and replace or delete each {UNDECIDED}."
        yield "format: 1"
        key = self.find("participant", *self.ids)
        yield f"participant: {_quoted(key.name if key else UNDECIDED)}"
        yield "# dates: dmy                # the order of a date such as 01/02/2024"
        yield "# time_zone: Europe/London  # of times that name none"
        yield '# missing: ["-99"]          # codes for a value that will never come'
        if len(design.domains) > 1:
            yield "domains:  # Not needed to import outcomes."
            for domain in design.domains:
                yield from self.source(domain, self.find(domain, domain), design.layout.arms, "  ")
        elif arm := self.find("arm", *_ARMS):
            yield from self.source("arm", arm, design.layout.arms, "")
        if design.factors:
            yield "factors:  # Not needed to import outcomes."
        for name, factor in design.factors.items():
            yield from self.source(name, self.find(name, name), levels_of(factor), "  ")
        yield "endpoints:"
        for target, (name, visit) in targets(design).items():
            if target != name or not visit:
                yield from self.endpoint(design, target, name, visit)
        yield "\n# The fields on offer:"
        for each in self.variables.values():
            choices = each.form and " | ".join(f"{code}, {label}" for code, label in each.codes.items())
            yield _comment(f"  {each.name}  {each.form and f'({each.form})'} {each.label:.60}  {choices:.200}")
        if self.events:
            yield _comment(f"The events: {', '.join(self.events)}")

    def endpoint(self, design: Design, target: str, name: str, visit: str | None) -> Iterator[str]:
        endpoint = design.endpoints[name]
        if not (parts := parts_of(endpoint)):
            own = self.find(target, target, target.replace(".", "_", 1))
            shared = self.find(name, name) if visit else None
            levels = _BINARY if endpoint.type == "binary" else levels_of(endpoint)
            yield from self.source(target, own or shared, levels, "  ")
            if shared and not own:
                yield f"    event: {_quoted(self.event_of(visit or ''))}  # or `where`, in a long file"
            return
        found = {part: self.find(f"{name}.{part}", f"{name}_{part}") for part in parts}
        yield f"  {_quoted(target)}:"
        if "days" in parts and not any(found.values()) and {"aval", "cnsr", "paramcd"} <= self.variables.keys():
            found, codes = (
                {"days": self.variables["aval"], "censored": self.variables["cnsr"]},
                self.variables["paramcd"].codes,
            )
            yield f"    where: {{PARAMCD: {_quoted(next(iter(codes)) if len(codes) == 1 else UNDECIDED)}}}"
        for part, variable in found.items():
            yield from self.source(part, variable, _BINARY if part == "event" else (), "    ")

    def find(self, key: str, *names: str) -> Variable | None:
        self.keys.append(key)
        if (name := self.chosen.get(key)) is None:
            return next((self.variables[plain(each)] for each in names if plain(each) in self.variables), None)
        if plain(name) not in self.variables:
            raise InputError(unknown("field", name, [each.name for each in self.variables.values()]))
        return self.variables[plain(name)]

    def event_of(self, visit: str) -> str:
        found = [event for event in self.events if re.sub(r"_arm_\d+$", "", plain(event)) == plain(visit)]
        return found[0] if len(found) == 1 else UNDECIDED

    def source(self, key: str, variable: Variable | None, levels: Sequence[str], indent: str) -> Iterator[str]:
        if variable is None:
            close = get_close_matches(plain(key), self.variables, cutoff=0.5)
            close += [name for name, each in self.variables.items() if plain(key) in plain(each.label)][:3]
            hint = (
                f"perhaps {listed(dict.fromkeys(self.variables[name].name for name in close), 'or')}" if close else ""
            )
            yield f"{indent}{_quoted(key)}: {UNDECIDED}  {hint and _comment(hint)}".rstrip()
            return
        yield f"{indent}{_quoted(key)}:"
        yield f"{indent}  field: {_quoted(variable.name)}"
        if variable.checkbox or "___" in variable.name:
            yield f"{indent}  form: {_quoted(variable.form or UNDECIDED)}"
        if variable.checkbox:
            yield f"{indent}  choice: {UNDECIDED}  {_comment(listed(variable.codes, 'or'))}"
        elif levels and variable.codes:
            yield f"{indent}  codes:"
            # Both values of a flag are listed, though the file may have only one so far.
            codes = dict(zip(_BINARY, _BINARY, strict=True)) if variable.codes.keys() < set(_BINARY) else variable.codes
            for code, label in codes.items():
                remark = _comment(label) if label != code else ""
                yield f"{indent}    {_quoted(code)}: {_meaning(label, levels)}  {remark}".rstrip()


def _meaning(label: str, levels: Sequence[str]) -> str:
    """Only the label is evidence: 1 means yes in one project and no in the next."""
    if level := matcher(levels)(label):
        return _quoted(level)
    if levels is _BINARY and label.casefold() in FLAGS:
        return str(int(FLAGS[label.casefold()]))
    return "null" if label.casefold() in MISSING else UNDECIDED


def _quoted(text: str) -> str:
    bare = re.fullmatch(r"[A-Za-z_][\w.]*", text, re.ASCII) and text.lower() not in ("true", "false", "null")
    return text if bare else json.dumps(text)


def _comment(text: str) -> str:
    return f"# {''.join(each if each.isprintable() else ' ' for each in text)}".rstrip()
