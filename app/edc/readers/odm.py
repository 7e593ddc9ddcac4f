"""CDISC ODM-XML 1.3 and 2.0, as a stream. It is not checked against the schema, which real exports break."""

from dataclasses import dataclass
from typing import IO
from xml.parsers import expat

from app.edc.readers.odm_table import Cell, Place, Study, Subject
from app.edc.table import ERASED, Table, Wanted
from app.errors import InputError, Problem

MAX_DEPTH = 60
_CDISC = "http://www.cdisc.org/ns/odm/"
_VISIBLE_IDS = ("StudySubjectID", "SubjectName")  # OpenClinica's and Rave's.
_CONTAINERS = {"StudyEventData": "StudyEvent", "FormData": "Form", "ItemGroupData": "ItemGroup"}


@dataclass(slots=True)
class _Open:
    """An element that has begun, with what it inherits."""

    name: str
    subject: Subject | None = None
    place: Place = ()
    transaction: str = ""
    time: str = ""
    item: dict[str, str] | None = None
    line: int = 0


def read(file: IO[bytes], wanted: Wanted) -> Table:
    reader = _Reader(wanted)
    try:
        while block := file.read(2**20):
            reader.parser.Parse(block)
        reader.parser.Parse(b"", True)
    except expat.ExpatError as error:
        raise InputError(
            Problem(f"this is not valid XML: {expat.ErrorString(error.code)}", line=error.lineno)
        ) from None
    except InputError:
        raise
    except (LookupError, ValueError):
        raise InputError("this XML has an encoding that cannot be read; save it as UTF-8") from None
    return reader.study.table()


class _Reader:
    def __init__(self, wanted: Wanted) -> None:
        self.study, self.stack = Study(wanted), [_Open("")]
        self.texts: list[str] = []
        self.from_redcap, self.audit_id = False, ""
        self.parser = parser = expat.ParserCreate(namespace_separator=" ")
        parser.buffer_text = True
        parser.StartElementHandler, parser.EndElementHandler = self.start, self.end
        # Entities can only be declared in a DOCTYPE, and ODM has none.
        parser.StartDoctypeDeclHandler = lambda *_: self.refuse("ODM has no DOCTYPE, and entities are never read")

    def refuse(self, cause: str) -> None:
        raise InputError(Problem(cause, line=self.parser.CurrentLineNumber))

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        space, _, name = tag.rpartition(" ")
        parent = self.stack[-1]
        if space and not space.startswith(_CDISC):
            name = tag
        transaction = attributes.get("TransactionType", parent.transaction)
        own = _Open(name, parent.subject, parent.place, transaction, parent.time)
        self.stack.append(own)
        if len(self.stack) > MAX_DEPTH:
            self.refuse(f"elements nest at most {MAX_DEPTH} deep")
        if name.startswith("ItemData"):
            if own.subject and self.study.wants(attributes.get("ItemOID", "")):
                own.item, own.line = attributes, self.parser.CurrentLineNumber
                if name != "ItemData":
                    self.listen()
        elif kind := _CONTAINERS.get(name):
            own.place = self.within(parent.place, kind, attributes)
        elif name == "DateTimeStamp" or (name == "Value" and parent.item):
            self.listen()
        elif name == "AuditRecord":
            self.audit_id = attributes.get("ID", "")
        elif name == "SubjectData":
            own.subject = self.subject(_unprefixed(attributes), transaction)
        elif name == "SiteRef" and own.subject:
            own.subject.site = attributes.get("LocationOID", "")
        elif len(self.stack) == 2:
            if name != "ODM":
                self.refuse(f"this XML is not CDISC ODM: it begins with <{name:.60}>")
            self.study.made_at = attributes.get("AsOfDateTime") or attributes.get("CreationDateTime")
            self.study.transactional = attributes.get("FileType") == "Transactional"
            self.from_redcap = attributes.get("SourceSystem") == "REDCap"

    def end(self, _: str) -> None:
        own, parent = self.stack.pop(), self.stack[-1]
        if own.item and own.subject:
            if own.name != "ItemData":
                own.item["Value"] = self.heard()
            if own.transaction != "Context" and (text := _value(own.item, own.transaction)) is not None:
                cell = Cell(text, own.line, own.item.get("AuditRecordID", own.time))
                self.study.put(own.subject, own.place, own.item["ItemOID"], cell)
        elif own.name == "Value" and parent.item:
            parent.item["Value"] = " | ".join(filter(None, [parent.item.get("Value"), self.heard()]))
        elif own.name == "DateTimeStamp":
            time = self.heard()
            if parent.name == "AuditRecord":
                self.stack[-2].time = time
                self.study.audit_times[self.audit_id or time] = time
        elif own.transaction == "Remove" and own.subject and (own.name in _CONTAINERS or own.name == "SubjectData"):
            self.study.remove(own.subject, own.place, Cell(ERASED, self.parser.CurrentLineNumber, own.time))

    def listen(self) -> None:
        self.parser.CharacterDataHandler = self.texts.append

    def heard(self) -> str:
        self.parser.CharacterDataHandler = None
        text = "".join(self.texts).strip()
        self.texts.clear()
        return text

    def subject(self, attributes: dict[str, str], transaction: str) -> Subject:
        subject = self.study.subject(attributes.get("SubjectKey", ""), self.parser.CurrentLineNumber)
        subject.name = next((attributes[key] for key in _VISIBLE_IDS if attributes.get(key)), subject.name)
        if transaction in ("Insert", "Upsert"):
            subject.removed = False
        return subject

    def within(self, outer: Place, kind: str, attributes: dict[str, str]) -> Place:
        name = attributes.get(f"{kind}OID", "")
        if kind == "StudyEvent":
            name = _unprefixed(attributes).get("UniqueEventName", name)
        elif not outer:
            outer = ("", "1")  # A project with no events.
        if self.from_redcap and kind == "ItemGroup":
            return outer  # Its groups are only the sections of a form.
        return (*outer, name, attributes.get(f"{kind}RepeatKey") or "1")


def _unprefixed(attributes: dict[str, str]) -> dict[str, str]:
    return {name.rpartition(" ")[2]: value for name, value in attributes.items()}


def _value(item: dict[str, str], transaction: str) -> str | None:
    """None if the value stays as it is: Rave sends such items for queries and changes of visibility."""
    if transaction == "Remove":
        return ERASED
    if item.get("IsNull") == "Yes":
        return "missing" if _unprefixed(item).get("ReasonForNull") else ERASED
    return (item["Value"].strip() or ERASED) if "Value" in item else None
