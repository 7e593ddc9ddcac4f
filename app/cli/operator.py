"""What the operator's commands share."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager

from app.conduct.errors import RefusalError
from app.conduct.service import Service, open_service
from app.errors import InputError
from app.infra.settings import read_settings


@contextmanager
def opened(arguments: argparse.Namespace) -> Iterator[Service]:
    service = open_service(read_settings(data_dir=arguments.data_dir))
    try:
        yield service
    except RefusalError as error:
        raise InputError(str(error)) from None
    finally:
        service.database.engine.dispose()
