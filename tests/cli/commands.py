"""The command line, called in this process. Use it with `from tests.cli.commands import equipoise`."""

import json
from typing import NamedTuple

import pytest

from app.cli.main import main


class Done(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def equipoise(capsys, tmp_path):
    """An argument that is a dictionary is saved as a JSON file first."""

    def call(*words):
        paths = {index: tmp_path / f"document{index}.json" for index, word in enumerate(words) if type(word) is dict}
        for index, path in paths.items():
            path.write_text(json.dumps(words[index]))
        capsys.readouterr()
        code = main([str(paths.get(index, word)) for index, word in enumerate(words)])
        return Done(code, *capsys.readouterr())

    return call
