"""`gc` on checkouts that were moved or deleted."""

import json
import shutil
from pathlib import Path

import pytest

import devkit
from devkit.project import Project
from devkit.services import trash
from devkit.services.database import Database
from tests.support.sandbox import Checkout
from tests.support.service_projects import create_project, format_service_table


def store_data(app, relative_path):
    with app.acting():
        file = Project.load().state_directory / relative_path
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("stored")
    return file


def run_gc(sandbox, **options):
    with Checkout(sandbox, sandbox.directory).acting():
        return devkit.gc(**options)


def move_checkout(app):
    return Checkout(app.sandbox, app.root.rename(app.sandbox.directory / "moved"))


@pytest.mark.parametrize("git", [True, False])
def test_a_moved_checkout_finds_its_threads_and_its_removed_database(sandbox, git):
    app = create_project(
        sandbox, format_service_table("db", kind="postgres"), git=git, files={".amp/in/server.log": ""}
    )
    store_data(app, "agents/threads.sqlite")
    store_data(app, "databases/db.postgres/data/table")
    moved = move_checkout(app)
    assert "kept agent threads" in run_gc(sandbox).text()
    assert [each.name for each in run_gc(sandbox, databases=True).restorable] == ["db"]
    assert run_gc(sandbox, databases=True).expired == []
    with moved.acting():
        database = Database(Project.load(), "db")
        database.get_password()
    assert (database.data_directory / "table").read_text() == "stored"
    assert (database.project.state_directory / "agents/threads.sqlite").read_text() == "stored"


def test_reset_drops_a_database_that_is_in_the_trash(sandbox):
    app = create_project(sandbox, format_service_table("cache", kind="redis"))
    file = store_data(app, "databases/cache.redis/data/old")
    moved = move_checkout(app)
    run_gc(sandbox, databases=True)
    moved.run("reset", "cache")
    assert file.parent.is_dir() and not file.exists()


def test_a_removed_database_is_deleted_only_after_the_retention_period(sandbox):
    app = create_project(sandbox, format_service_table("db", kind="postgres"))
    state = store_data(app, "databases/db.postgres/data/table").parents[3]
    store_data(app, "storage-state/migrated.json")
    shutil.rmtree(app.root)
    record_file = Path(run_gc(sandbox, databases=True).restorable[0].path).with_name("removed.json")
    record = json.loads(record_file.read_text())
    for age_days, expected in ((trash.RETENTION_DAYS - 1, []), (trash.RETENTION_DAYS + 1, ["db"])):
        record_file.write_text(json.dumps(record | {"removed_at": record["removed_at"] - age_days * 86_400}))
        assert [each.name for each in run_gc(sandbox).expired] == expected
    assert not state.exists()


def test_a_copy_outside_git_leaves_the_original_its_data(sandbox):
    app = create_project(sandbox, git=False, files={".amp/in/server.log": ""})
    file = store_data(app, "unknown-feature/file")
    with sandbox.checkout(name="copy", copy=app.root, git=False).acting():
        assert not (Project.load().state_directory / "unknown-feature").exists()
    shutil.rmtree(app.root)
    assert run_gc(sandbox, databases=True).kept[0].entries == ["unknown-feature"]
    assert file.exists()
