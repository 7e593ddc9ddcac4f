"""Small changes to good documents. They reach the checks that a document made from nothing never gets to."""

import json
from collections import defaultdict
from copy import deepcopy

NUMBERS = [0, 1, 2, 3, -1, 0.5, 0.999999, 1e-9, 1e-300, 7, 100, 36_525, 10**6, 1e18, 1e30, -1e30, 1e300, 10**400]
ODD = [None, True, False, "", " ", "all", "x", "é\U0001f600", "\x00", "\ud800", "9" * 70, [], {}, [[]], [None], {"": 1}]
ODD += [float("nan"), float("inf"), {"kind": []}, {"type": {}}]
YAML = [*"{}[]:,-?&*!|>'\"#%@`\t\n\x00\ufeff", "<<: ", "&a ", "*a", "!!set ", "!!binary ", "!!int ", "!!omap ", "---\n"]


def places(node, key=""):
    """Each container and step in it, with the name of the nearest key."""
    for step, value in list(node.items() if isinstance(node, dict) else enumerate(node)):
        name = step if isinstance(node, dict) else f"{key}[]"
        yield node, step, name
        if isinstance(value, dict | list):
            yield from places(value, name)


def _family(node, name):
    return str(node.get("kind") or node.get("type") or name)


class Mutator:
    """Learns from the documents which values each key has, and which keys each kind of part."""

    def __init__(self, documents, schema):
        self.values, self.keys = defaultdict(dict), defaultdict(dict)
        for document in documents:
            for node, step, name in places({"": document}):
                value = node[step]
                self.values[name][json.dumps(value)] = value
                if isinstance(value, dict):
                    self.keys[_family(value, name)] |= dict.fromkeys(value)
        for title, part in schema["$defs"].items():
            fields = part.get("properties", {})
            tag = (fields.get("kind") or fields.get("type") or {}).get("const")
            self.keys[tag or f"{title.lower()}s[]"] |= dict.fromkeys(fields)
            for name, field in fields.items():
                for option in [field, *field.get("anyOf", ())]:
                    self.values[name] |= {json.dumps(each): each for each in option.get("enum", ())}

    def mutate(self, document, random):
        """A changed copy, and what was changed."""
        top, changes = {"": deepcopy(document)}, []
        for _ in range(random.choice([1, 1, 2, 3])):
            found = list(places(top))
            node, step, name = random.choice(found)
            how = random.choice(["like", "like", "other", "other", "add", "add", "drop", "odd"])
            if how == "add" and (parts := [each for each in found if isinstance(each[0][each[1]], dict)]):
                parent, at, name = random.choice(parts)
                node = parent[at]
                name = step = random.choice([*self.keys[_family(node, name)]] or ["x"])
            elif how == "drop" and node is not top:
                changes.append(f"without {name} {node.pop(step)!a:.60}")
                continue
            if how == "odd":
                options = ODD + NUMBERS
            elif how == "like":
                options = _like(node[step], found, random)
            else:
                options = [*self.values[name].values()] or NUMBERS
            node[step] = deepcopy(random.choice(options))
            changes.append(f"{name} = {node[step]!a:.200}")
        return top[""], changes


def _like(value, found, random):
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, int | float):
        return NUMBERS
    if isinstance(value, list) and value:
        return [value[:1], value[1:], value[::-1], [*value, random.choice(value)]]
    texts = [each for node, step, _ in found for each in (step, node[step]) if isinstance(each, str)]
    return texts if isinstance(value, str) else [{}]


def garble(text, random):
    for _ in range(random.randint(1, 3)):
        at = random.randrange(len(text))
        text = text[:at] + random.choice(YAML) + text[at + random.choice([0, 0, 1, 8]) :]
    return text
