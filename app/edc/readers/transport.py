"""SAS transport files, versions 5 and 8."""

import os
from typing import Any

from app.edc.table import Table, Wanted, as_texts, tabulate
from app.errors import InputError

RECORD_BYTES = 80


def read(file: Any, wanted: Wanted) -> Table:
    import pyreadstat  # Slow to import, and only this format needs it.

    if file.seek(0, os.SEEK_END) % RECORD_BYTES:
        raise InputError(
            f"this SAS transport file is cut short: it does not end with a whole {RECORD_BYTES}-byte record"
        )
    try:
        file.seek(0)
        about = pyreadstat.read_xport(file, metadataonly=True, output_format="dict")[1]
        names = [name for name in about.column_names if name and name in wanted]
        file.seek(0)
        columns = pyreadstat.read_xport(file, usecols=names or None, output_format="dict")[0]
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, OverflowError) as error:
        raise InputError(f"this SAS transport file cannot be read: {error}") from None
    table = tabulate(names, as_texts(zip(*(columns[name] for name in names), strict=True)), wanted)
    table.header = [*names, *(name for name in about.column_names if name and name not in wanted)]
    return table
