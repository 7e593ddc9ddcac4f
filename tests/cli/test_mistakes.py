"""An operator's slips are named, and spoil nothing."""

import socket

import pytest


@pytest.fixture
def store(equipoise, tmp_path):
    words = ["--data-dir", tmp_path / "store"]
    assert equipoise("init", "--admin", "Root", *words).code == 0
    return words


def test_migrating_a_mistyped_folder_makes_no_store(equipoise, store, tmp_path):
    done = equipoise("migrate", "--data-dir", tmp_path / "stroe")
    assert (done.code, "stroe holds no store" in done.err, (tmp_path / "stroe").exists()) == (2, True, False)
    assert equipoise("migrate", *store).code == 0


def test_checkpoints_are_added_to_no_other_file(equipoise, store, tmp_path):
    other = tmp_path / "data.csv"
    other.write_text("participant,arm\n")
    done = equipoise("checkpoint", other, *store)
    assert (done.code, "not a checkpoint" in done.err, other.read_text()) == (2, True, "participant,arm\n")


def test_a_backup_names_the_folder_that_is_missing(equipoise, tmp_path, capsys):
    with pytest.raises(SystemExit, match="2"):
        equipoise("backup", tmp_path / "absent" / "backup")
    assert f"there is no folder {tmp_path / 'absent'}\n" in capsys.readouterr().err


def test_a_service_that_is_down_is_not_blamed_on_the_file(equipoise, tmp_path, monkeypatch):
    monkeypatch.setenv("EQUIPOISE_TOKEN", "token")
    (data := tmp_path / "export.csv").write_text("participant,death\n")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        done = equipoise("upload", "t1", data, "--url", url)
    assert (done.code, done.err.startswith(f"{url} cannot be reached")) == (2, True), done.err
