"""A report as one HTML file that needs nothing else, and may load nothing else."""

from base64 import b64encode
from collections import Counter
from collections.abc import Iterable
from hashlib import sha256
from importlib.resources import files

from markupsafe import Markup

from app.reports.document import Block, Bullets, Facts, Heading, Report, Table, Text, Tiles

STYLE = files("app.reports").joinpath("report.css").read_text("utf-8")
POLICY = f"default-src 'none'; style-src 'sha256-{b64encode(sha256(STYLE.encode()).digest()).decode()}'; img-src data:"
"""The content security policy that the file states."""

_PAGE = Markup("""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{report.kind}: {report.title}</title>
<style>{style}</style>
</head>
<body>
<header>
<p class="banner {tone}">{test}{report.audience}</p>
<p class="kind">{report.kind}</p>
<h1 dir="auto">{report.title}</h1>
{facts}
</header>
<nav aria-label="Contents"><ol>{contents}</ol></nav>
<main>
{sections}
</main>
<footer>{test}{report.stamp} Written by Equipoise.</footer>
</body>
</html>
""")


def to_html(report: Report) -> bytes:
    numbers = Counter[str]()
    sections = [
        (index, title, Markup("\n").join(_block(block, report.stamp, numbers) for block in blocks))
        for index, (title, blocks) in enumerate(report.sections, 1)
    ]
    return _PAGE.format(
        report=report,
        policy=POLICY,
        style=Markup(STYLE),
        tone="closed" if report.confidential else "open",
        test="TEST TRIAL. " * report.test,
        facts=_block(Facts(report.facts), "", numbers),
        contents=_each('<li><a href="#section-{0}">{1}</a></li>', sections),
        sections=_each('<section id="section-{0}"><h2><span>{0}</span> {1}</h2>\n{2}</section>\n', sections),
    ).encode()


def _each(template: str, rows: Iterable[Iterable[object]]) -> Markup:
    return Markup().join(Markup(template).format(*row) for row in rows)


def _block(block: Block, stamp: str, numbers: Counter[str]) -> Markup:
    match block:
        case Text(text, tone):
            return Markup('<p class="{}">{}</p>').format(tone, text)
        case Heading(text):
            return Markup("<h3>{}</h3>").format(text)
        case Bullets(items):
            return Markup("<ul>{}</ul>").format(_each("<li>{}</li>", zip(items)))
        case Tiles(items):
            return Markup('<dl class="tiles">{}</dl>').format(_each("<div><dt>{1}</dt><dd>{0}</dd></div>", items))
        case Facts(items):
            return Markup('<dl class="facts">{}</dl>').format(_each("<dt>{}</dt><dd>{}</dd>", items))
        case Table():
            kind, body, note = "Table", _table(block), block.note
        case _:
            kind, body, note = "Figure", block.svg, block.caption
    numbers[kind] += 1
    template = (
        '<figure><figcaption><b>{0} {1}</b> {2}</figcaption><div class="wide" tabindex="0" role="group"'
        ' aria-label="{0} {1}">{3}</div><p class="note">{4} {5}</p></figure>'
    )
    return Markup(template).format(kind, numbers[kind], block.title, body, note, stamp)


def _table(table: Table) -> Markup:
    aligned = [Markup(' class="number"') * numeric for numeric in table.numeric]
    rows = (
        Markup('<th scope="row">{}</th>').format(row[0])
        + _each("<td{}>{}</td>", zip(aligned[1:], row[1:], strict=True))
        if len(row) > 1
        else Markup('<th class="group" colspan="{}">{}</th>').format(len(aligned), row[0])
        for row in table.rows
    )
    header = _each('<th scope="col"{}>{}</th>', zip(aligned, table.header, strict=True))
    return Markup("<table><thead><tr>{}</tr></thead><tbody>{}</tbody></table>").format(
        header, _each("<tr>{}</tr>", zip(rows))
    )
