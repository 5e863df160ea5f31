import shutil

from tests.support.service_projects import create_project

STATIC_SERVER = '[services.web]\ncommand = "python -m http.server $PORT --bind 127.0.0.1"'
PAGES = {"index.html": "<!doctype html><title>Orders</title><h1>Orders</h1><p>Three orders are open.</p>"}


def test_the_browser_survives_the_removal_of_the_first_callers_temporary_files(sandbox, tmp_path):
    app = create_project(sandbox, STATIC_SERVER, files=PAGES)
    (temp_directory := tmp_path / "temp").mkdir()
    (preload := tmp_path / "preload.js").touch()
    app.run("ensure", env={"TMPDIR": str(temp_directory), "NODE_OPTIONS": f"--require {preload}"})
    preload.unlink()
    app.run("browser", "open", "/", env={"TMPDIR": str(temp_directory)})
    shutil.rmtree(temp_directory)
    assert app.json("shot")["ok"]
    assert app.json("browser", "eval", "document.title")["value"] == "Orders"
