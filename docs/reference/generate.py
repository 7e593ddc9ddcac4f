"""Writes the pages of this folder from the schemas and the parsers. `make reference` runs it."""

import argparse
import json
from collections import defaultdict
from importlib import import_module
from pathlib import Path

from app.api.main import create_app
from app.cli.main import COMMANDS
from app.design import Design
from app.edc.mapping import Mapping
from app.edc.redcap.settings import Settings as Redcap
from app.infra.settings import PREFIX, Settings
from app.simulation.scenarios import Scenarios
from app.stats.part import MAX_NUMBER

FOLDER = Path(__file__).parent
BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}
WORDS = {"string": "text", "boolean": "true or false", "integer": "whole number", "date-time": "time", None: "any"}


def page(title, introduction, sections):
    return "\n\n".join([f"# {title}", f"{introduction} `make reference` writes this page.", *sections]) + "\n"


def table(header, rows):
    cells = [[" ".join(cell.split()).replace("|", r"\|") for cell in row] for row in [header, *rows]]
    lines = [f"| {' | '.join(row)} |" for row in cells]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def summary(schema):
    return " ".join(schema.get("description", "").partition("\n\n")[0].split())


def literal(value):
    return f"`{value if isinstance(value, str) and value else json.dumps(value)}`"


class Schemas:
    """Describes values, and keeps a list of the named parts that it has linked to."""

    def __init__(self, definitions):
        self.definitions, self.titles = definitions, {}

    def link(self, name):
        if name not in self.titles:
            title = self.definitions[name].get("title", name)
            same = sum(each.split()[0] == title for each in self.titles.values())
            self.titles[name] = f"{title} {same + 1}" if same else title
        return f"[{self.titles[name]}](#{self.titles[name].lower().replace(' ', '-')})"

    def value(self, schema):
        if not isinstance(schema, dict):
            return "any"
        if name := schema.get("$ref", "").rpartition("/")[2]:
            return self.link(name) if "properties" in self.definitions[name] else self.value(self.definitions[name])
        if options := schema.get("anyOf") or schema.get("oneOf"):
            return " or ".join(dict.fromkeys(self.value(each) for each in options if each.get("type") != "null"))
        if "const" in schema or "enum" in schema:
            return ", ".join(map(literal, schema.get("enum") or [schema["const"]]))
        kind = schema.get("type")
        if kind == ["string", "number"] and "pattern" not in schema:
            return "expression"
        kind = kind[0] if isinstance(kind, list) else kind  # The others are short forms of the first.
        if "prefixItems" in schema:
            return f"[{', '.join(map(self.value, schema['prefixItems']))}]"
        if kind in ("array", "object"):
            inner = schema.get("items") or next(iter(schema.get("patternProperties", {}).values()), None)
            inner = self.value(inner or schema.get("additionalProperties"))
            most = schema.get("maxItems") or schema.get("maxProperties")
            inner = f"({inner})" if " or " in inner else inner
            return f"{'list' if kind == 'array' else 'map'} of {f'up to {most:,} ' if most else ''}{inner}"
        kind = schema["format"] if schema.get("format") in ("date", "date-time") else kind
        bounds = (
            f"{sign} {schema[key]:,.10g}"
            for key, sign in BOUNDS.items()
            if abs(schema.get(key, MAX_NUMBER)) < MAX_NUMBER
        )
        return " ".join([WORDS.get(kind, kind), *bounds])

    def keys(self, schema, prefix=""):
        rows = []
        for name, field in schema["properties"].items():
            default = field.get("default")
            default = "" if default in (None, [], {}, "") or isinstance(default, dict) else literal(default)
            default = "required" if name in schema.get("required", ()) else default
            rows.append([f"`{prefix}{name.upper() if prefix else name}`", self.value(field), default, summary(field)])
        return table(["Name", "Value", "Default", "Meaning"], rows)

    def parts(self):
        """A section for each part that has been linked to, and for those that they link to."""
        done = 0
        while done < len(self.titles):
            name, title = list(self.titles.items())[done]
            yield "\n\n".join(
                filter(None, [f"## {title}", summary(self.definitions[name]), self.keys(self.definitions[name])])
            )
            done += 1


def document(title, model, guide):
    schema = model.model_json_schema()
    schemas = Schemas(schema.get("$defs", {}))
    return page(title, f"Every key. {guide} explains them.", [schemas.keys(schema), *schemas.parts()])


def api():
    openapi = create_app(None).openapi()
    definitions, groups = openapi["components"]["schemas"], defaultdict(list)

    def fields(holder, named=False):
        media, content = next(iter(holder.get("content", {"": {}}).items()))
        schema = definitions.get(content.get("schema", {}).get("$ref", "").rpartition("/")[2])
        if not schema:
            return media
        if named:
            return f"`{schema['title']}`"
        return ", ".join(name + r"\*" * (name in schema.get("required", ())) for name in schema["properties"])

    for path, item in openapi["paths"].items():
        for method, operation in item.items():
            if method == "parameters":
                continue
            roles = [", ".join(each["token"]) or "any person" for each in operation.get("security", ())]
            query = [f"?{each['name']}" for each in operation.get("parameters", ()) if each["in"] == "query"]
            answers = {status: each for status, each in operation["responses"].items() if status < "300"}
            groups[operation.get("tags", ["Server"])[0]].append(
                [
                    f"`{method.upper()} {path.removeprefix('/api/v1').replace('/trials/{trial}/', '…/')}`",
                    "; ".join(roles) or "no token",
                    ", ".join(filter(None, [*query, fields(operation.get("requestBody", {}))])),
                    f"{', '.join(answers)} {fields(next(iter(answers.values())), named=True)}",
                    summary(operation),
                ]
            )
    header = ["Request", "Roles", "Takes", "Answer", "Notes"]
    return page(
        "API reference",
        r"… stands for `/trials/{trial}`, and \* marks a required field. All but `/health` are under `/api/v1`. "
        "`/openapi.json` has the fields' types and the answers, and [REST API](../api.md) explains the routes.",
        [f"## {tag}\n\n{table(header, rows)}" for tag, rows in sorted(groups.items())],
    )


def command(parser, about):
    rows, tasks = [], []
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            helps = {each.dest: each.help for each in action._choices_actions}
            tasks += [command(each, helps.get(name, about)) for name, each in action.choices.items()]
        elif action.dest != "help" and action.help != argparse.SUPPRESS:
            names = action.metavar or "|".join(map(str, action.choices or [action.dest.upper()]))
            value = "" if action.nargs == 0 else " ".join(names) if isinstance(names, tuple) else names
            usage = " ".join([*action.option_strings[-1:], value, "..." * (action.nargs in ("+", "*"))]).strip()
            needed = action.required and action.option_strings
            rows.append([f"`{usage}`" + " (required)" * bool(needed), (action.help or "") % vars(action)])
    own = [f"## {parser.prog}", f"{about}.", *([table(["Argument", "Meaning"], rows)] if rows else [])]
    return "\n\n".join(own + tasks)


def command_line():
    sections = []
    for name, about in COMMANDS.items():
        parser = argparse.ArgumentParser(f"equipoise {name}")
        import_module(f"app.cli.{name.replace('-', '_')}").configure(parser)
        sections.append(command(parser, about))
    return page("Command line reference", "Errors go to stderr, and bad input exits with 2.", sections)


def pages():
    settings = Schemas({}).keys(Settings.model_json_schema(), PREFIX)
    return {
        "design.md": document("Design reference", Design, "[The design document](../design.md)"),
        "scenarios.md": document("Scenarios reference", Scenarios, "[Simulation](../simulation.md)"),
        "mapping.md": document("Mapping reference", Mapping, "[EDC](../edc.md)"),
        "redcap.md": document("REDCap connection reference", Redcap, "[EDC](../edc.md)"),
        "api.md": api(),
        "command-line.md": command_line(),
        "settings.md": page("Settings reference", "The service's environment variables.", [settings]),
    }


if __name__ == "__main__":
    for name, text in pages().items():
        (FOLDER / name).write_text(text, encoding="utf-8")
