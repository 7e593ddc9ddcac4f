"""Adding the pages to the app."""

from importlib import import_module
from pkgutil import iter_modules

from fastapi import FastAPI

from app.web import pages


def add_pages(app: FastAPI) -> None:
    for module in iter_modules(pages.__path__):
        app.include_router(import_module(f"{pages.__name__}.{module.name}").routes)
