"""`equipoise access`: what only the server's operator can do about roles."""

import argparse

from app.cli import migrate
from app.cli.init import checked_name
from app.cli.operator import opened
from app.conduct import grants


def configure(parser: argparse.ArgumentParser) -> None:
    tasks = parser.add_subparsers(dest="task", metavar="TASK", required=True)
    approve = tasks.add_parser(
        "approve", help="approve a role as the second person, such as a trial's first statistician"
    )
    approve.add_argument("trial")
    approve.add_argument("role", help="the role's id")
    approve.add_argument("--by", required=True, metavar="NAME", help="your name, for the audit log")
    approve.add_argument("--check", metavar="CODE", help="the check code that the person sees when logged in")
    replace = tasks.add_parser("replace-token", help="revoke the administrator's token and print a new one")
    replace.add_argument("--admin", required=True, metavar="NAME", help="the administrator's name, for the audit log")
    for task in (approve, replace):
        migrate.configure(task)


def run(arguments: argparse.Namespace) -> int:
    with opened(arguments) as service:
        if arguments.task == "approve":
            name, where = checked_name(arguments.by, "--by"), {"trial": arguments.trial, "grant": arguments.role}
            row = grants.approve_as_operator(service, name=name, check=arguments.check, **where)
            print(f"{row['name']} is approved as {row['role']} of {arguments.trial}.")
            token = row["token"]
        else:
            name = checked_name(arguments.admin, "--admin")
            token = grants.create_administrator(service.database, name=name, replace=True)
    if token:
        print(f"The token, shown this once:\n{token}")
    return 0
