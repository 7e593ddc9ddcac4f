"""One table, written in every format that is read. The first column is the participant, and the others are numbers."""

import csv
import io
import json
import math
import struct
import zlib
from xml.sax.saxutils import quoteattr

import openpyxl


def delimited(header, rows, separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([header, *rows])
    return text.getvalue().encode()


def long(header, rows):
    cells = ([row[0], name, value] for row in rows for name, value in zip(header[1:], row[1:], strict=True))
    return delimited([header[0], "endpoint", "value"], cells)


def workbook(header, rows, above=()):
    book, file = openpyxl.Workbook(write_only=True), io.BytesIO()
    sheet = book.create_sheet("Outcomes")
    for row in (*above, header, *rows):
        sheet.append(row)
    book.save(file)
    return file.getvalue()


def records(header, rows):
    """As REDCap's API gives them."""
    texts = (("" if cell is None else str(cell) for cell in row) for row in rows)
    return json.dumps([dict(zip(header, row, strict=True)) for row in texts]).encode()


def _about(header, rows):
    return {"datasetJSONVersion": "1.1.0", "records": len(rows), "columns": [{"name": name} for name in header]}


def dataset_json(header, rows):
    return json.dumps(_about(header, rows) | {"rows": rows}).encode()


def ndjson(header, rows):
    return "\n".join(map(json.dumps, [_about(header, rows), *rows])).encode()


def odm_document(subjects, kind="Snapshot", version="1.3"):
    opening = f'<?xml version="1.0"?>\n<ODM xmlns="http://www.cdisc.org/ns/odm/v{version}" FileType="{kind}">'
    return "\n".join([opening, '<ClinicalData StudyOID="S">', *subjects, "</ClinicalData></ODM>"]).encode()


def odm_subject(key, items, form="FormData"):
    group = f'<ItemGroupData ItemGroupOID="G">{items}</ItemGroupData>'
    event = f'<StudyEventData StudyEventOID="E"><{form} {form[:-4]}OID="F">{group}</{form}></StudyEventData>'
    return f"<SubjectData SubjectKey={quoteattr(key)}>{event}</SubjectData>"


def _items(header, row, pattern):
    return "\n".join(pattern.format(*each) for each in zip(header[1:], row[1:], strict=True) if each[1] is not None)


def odm(header, rows):
    return odm_document(odm_subject(row[0], _items(header, row, '<ItemData ItemOID="{}" Value="{}"/>')) for row in rows)


def odm2(header, rows):
    item = '<ItemData ItemOID="{}"><Value>{}</Value></ItemData>'
    return odm_document(
        (odm_subject(row[0], _items(header, row, item), "ItemGroupData") for row in rows), version="2.0"
    )


def _ibm(number):
    """A sign, a power of 16 in excess 64, and 56 bits of fraction."""
    if not number:
        return b"." + bytes(7) if number is None else bytes(8)
    power = -(-math.frexp(number)[1] // 4)
    return bytes([128 * (number < 0) + 64 + power]) + int(abs(number) * 16.0 ** (14 - power)).to_bytes(7)


def transport(header, rows):
    """Version 5, whose names have at most 8 characters."""

    def padded(content):
        return content + b" " * (-len(content) % 80)

    def heading(name, digits="0" * 30):
        return padded(f"HEADER RECORD*******{name:8}HEADER RECORD!!!!!!!{digits}".encode())

    def origin(second, third):
        return f"SAS     {second:8}{third:8}9.4     Linux   {'':24}{'01JAN24:00:00:00' * 2}{'':64}".encode()

    names = b"".join(
        struct.pack(
            ">4h8s48s8x8s4xi52x", 1 if at else 2, 0, 8, at + 1, f"{name:8.8}".encode(), b" " * 48, b" " * 8, 8 * at
        )
        for at, name in enumerate(header)
    )
    cells = b"".join(f"{row[0]:8}".encode() + b"".join(map(_ibm, row[1:])) for row in rows)
    member = heading("MEMBER", "000000000000000001600000000140") + heading("DSCRPTR") + origin("DATA", "SASDATA")
    columns = heading("NAMESTR", f"000000{len(header):04}{'0' * 20}") + padded(names)
    return heading("LIBRARY") + origin("SAS", "SASLIB") + member + columns + heading("OBS") + padded(cells)


FORMATS = {
    "csv": delimited,
    "tsv": lambda header, rows: delimited(header, rows, "\t"),
    "xlsx": workbook,
    "redcap-json": records,
    "odm-1.3": odm,
    "odm-2.0": odm2,
    "xpt": transport,
    "dataset-json": dataset_json,
    "ndjson": ndjson,
    "dsjc": lambda header, rows: zlib.compress(ndjson(header, rows)),
}
