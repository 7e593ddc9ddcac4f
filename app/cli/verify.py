"""`equipoise verify`: check an exported trial and replay it. Exits with 1 if anything is wrong."""

import argparse
import json
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from app.conduct.exports import Export, open_export
from app.conduct.replay import replay
from app.conduct.service import hmac_draw
from app.conduct.verification import Finding, check_chain, check_draws, check_history, first
from app.errors import InputError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("export", type=Path, help="the file from GET /api/v1/trials/TRIAL/export")
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(arguments: argparse.Namespace) -> int:
    with open_export(arguments.export) as export:
        try:
            findings = next(filter(None, _stages(export)), [])
        except InputError:
            raise
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            raise InputError(f"{export.path} holds a value of the wrong kind: {error!r}") from None
        manifest, trial = export.manifest, next(export.records("trials"), {})
        runs = 0 if manifest.blinded else sum(1 for _ in export.records("runs"))
    if arguments.json:
        found = {"intact": not findings, "entries": trial.get("counter"), "head": trial.get("head")}
        found |= {"replayed": not manifest.blinded, "draws_checked": manifest.secret is not None}
        print(json.dumps(found | {"findings": list(map(asdict, findings))}))
    elif findings:
        print(*(finding.detail for finding in findings), sep="\n")
    else:
        chain = f"{trial['counter']} entries, ending in {trial['head']}"
        if manifest.blinded:
            print(f"The audit chain of the {trial['mode']} trial {trial['id']} is intact: {chain}.")
            print("The export is blinded, so its rows and draws were checked by the server that made it, and not here.")
        else:
            print(f"The {trial['mode']} trial {trial['id']} is intact: {chain}.")
            print(f"{trial['allocations']} allocations and {runs} analysis runs replay.")
            by_server = "The draws were checked by the server, which keeps the secret until the final unblinding."
            print("Every draw follows from the trial's secret." if manifest.secret else by_server)
    return 1 if findings else 0


def _stages(export: Export) -> Iterator[list[Finding]]:
    """Each stage relies on the ones before it."""
    manifest, records = export.manifest, export.records
    yield first(check_chain(records, {})) if manifest.blinded else check_history(records)
    yield manifest.server_findings
    if not manifest.blinded:
        yield first(replay(records))
        trial = next(records("trials"))
        if manifest.secret:
            yield first(check_draws(records, bytes.fromhex(manifest.secret), hmac_draw))
        elif trial["unblinded_at"] and trial["activated_at"]:
            yield [Finding("trials", 1, "The trial has been unblinded, but manifest.json has no secret.")]
    yield first(export.check_csv())
