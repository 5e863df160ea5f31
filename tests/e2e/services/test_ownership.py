"""Root in another user's checkout. These tests need root, as CI has."""

import os

from tests.support.service_projects import create_project, format_service_table

OWNER = (54_321, 54_322)


def change_tree_owner(root):
    for path in (root, *root.rglob("*")):
        os.chown(path, *OWNER, follow_symlinks=False)


def list_foreign_paths(root):
    return [path for path in root.rglob("*") if (path.lstat().st_uid, path.lstat().st_gid) != OWNER]


def test_every_file_that_devkit_writes_belongs_to_the_checkouts_owner(sandbox):
    command = "python -m http.server $PORT --bind 127.0.0.1"
    files = {"index.html": "<!doctype html><title>Orders</title><h1>Orders</h1><p>Three orders are open.</p>"}
    app = create_project(sandbox, 'secrets = ["SECRET_KEY"]', format_service_table(command=command), files=files)
    (app.root / ".git/info/exclude").unlink()
    change_tree_owner(app.root)
    for args in (["shot"], ["task", "build", "--wait", "--", "true"], ["stop"], ["init"]):
        app.run(*args)
        assert list_foreign_paths(app.root) == [], args
    assert "SECRET_KEY" in (app.root / ".env.local").read_text()
    assert list((app.root / ".amp/in/artifacts").glob("*.png"))
