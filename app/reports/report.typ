// The layout of every PDF. `pdf.py` gives it the report as JSON.
#let report = json(bytes(sys.inputs.report))
#let (ink, muted, rule, wash, accent, alert) = ("#1b2733", "#55626f", "#d9dfe5", "#f1f4f7", "#0b4f7c", "#b42318").map(rgb)
#let tone = if report.confidential { alert } else { accent }
#let audience = if report.test { "TEST TRIAL. " } + report.audience

#set document(title: report.kind + ": " + report.title, author: "Equipoise")
#set text(font: ("Noto Sans", "FiraGO"), size: 9.5pt, fill: ink, lang: "en")
#set par(leading: 0.6em, spacing: 0.95em)
#set page(
  paper: "a4",
  margin: (x: 19mm, top: 24mm, bottom: 22mm),
  header: context if counter(page).get().first() > 1 {
    set text(size: 7.5pt)
    grid(columns: (1fr, auto), text(fill: tone, weight: 600, audience), text(fill: muted, report.kind))
  },
  footer: context {
    set text(size: 7.5pt, fill: muted)
    grid(columns: (1fr, auto), report.stamp, [Page #counter(page).display("1 of 1", both: true)])
  },
)
#set heading(numbering: (..at) => if at.pos().len() == 1 { str(at.pos().first()) })
#show heading.where(level: 1): it => block(
  width: 100%, above: 2em, below: 1em, sticky: true, inset: (bottom: 5pt), stroke: (bottom: 1pt + accent),
  text(size: 14pt, weight: 600, if it.numbering != none [#text(fill: accent, counter(heading).display())#h(0.6em)] + it.body),
)
#show heading.where(level: 2): it => block(above: 1.4em, below: 0.7em, sticky: true, text(size: 10pt, weight: 600, it.body))
// A long name or hash may break anywhere, or it would run over the next column.
#show regex("[A-Za-z0-9_]{26,}"): it => it.text.clusters().map(box).join()

#let note(words) = text(size: 7.5pt, fill: muted, words)

#let facts(items) = grid(
  columns: (27%, 1fr), column-gutter: 1em, row-gutter: 0.65em,
  ..items.map(((name, value)) => (text(fill: muted, name), value)).flatten(),
)

#let exhibit(kind, part, body, breakable: false) = block(width: 100%, above: 1.5em, below: 1.5em, breakable: breakable, {
  counter(kind).step()
  block(sticky: true, below: 0.6em, text(weight: 600)[#text(fill: accent)[#kind #context counter(kind).display()]#h(0.6em)#part.title])
  body
  block(above: 0.6em, note((part.note + " " + report.stamp).trim()))
})

#let tabulated(part) = {
  let count = part.header.len()
  let cells = part.rows.filter(row => row.len() > 1)
  // Columns share the width by their longest cell, or the longest word of their name. Prose wraps.
  let need(at) = calc.max(..part.header.at(at).split(" ").map(word => word.len()), ..cells.map(row => row.at(at).clusters().len()))
  let crowded = range(count).map(at => need(at) + 3).sum() > 105
  set text(size: 8.3pt, number-width: "tabular")
  table(
    columns: range(count).map(at => if crowded and need(at) < 32 { auto } else { (calc.min(need(at), 90) + 4) * 1fr }),
    align: (x, y) => (if part.numeric.at(x) { right } else { left }) + (if y == 0 { bottom } else { top }),
    inset: (x, y) => (left: if x > 0 and not part.numeric.at(x) { 11pt } else { 5pt }, right: 5pt, y: 3.8pt),
    stroke: (x, y) => (bottom: if y == 0 { 0.7pt + ink } else { 0.4pt + rule }),
    table.header(..part.header.map(name => text(weight: 600, name))),
    ..part.rows.map(row => if row.len() > 1 { row.map(cell => table.cell(breakable: false, cell)) } else {
      table.header(level: 2, table.cell(colspan: count, fill: wash, text(weight: 600, row.first())))
    }).flatten(),
  )
}

#let shown(part) = {
  if part.type == "Text" and part.tone == "alert" {
    block(width: 100%, inset: 8pt, fill: rgb("#fdf1ef"), stroke: (left: 2.5pt + alert), part.text)
  } else if part.type == "Text" {
    block(if part.tone == "note" { note(part.text) } else { part.text })
  } else if part.type == "Heading" {
    heading(level: 2, part.text)
  } else if part.type == "Bullets" {
    list(..part.items)
  } else if part.type == "Facts" {
    facts(part.items)
  } else if part.type == "Tiles" {
    block(breakable: false, grid(
      columns: (1fr,) * part.items.len(), gutter: 5pt, fill: wash, inset: 8pt,
      ..part.items.map(((value, name)) => [#text(size: 15pt, weight: 600, fill: accent, value)\ #note(name)]),
    ))
  } else if part.type == "Table" {
    exhibit("Table", part, tabulated(part), breakable: part.rows.len() > 16 or part.rows.flatten().join().len() > 1500)
  } else {
    exhibit("Figure", part, image(bytes(part.svg), format: "svg", width: 100%, alt: part.alt))
  }
}

#block(width: 100%, fill: tone, inset: 9pt, text(fill: white, weight: 600, audience))
#v(26mm)
#text(size: 14pt, weight: 600, fill: accent, report.kind)
#block(above: 1.2em, below: 2.4em, text(size: 23pt, weight: 600, report.title))
#facts(report.facts)
#if report.warning != none { shown((type: "Text", tone: "alert", text: report.warning)) }
#v(14mm)
#show outline.entry: set block(above: 0.9em)
#outline(title: "Contents", depth: 1)
#v(1fr)
#note("Written by Equipoise.")
#pagebreak()

#for section in report.sections {
  heading(section.title)
  for part in section.blocks { shown(part) }
}
