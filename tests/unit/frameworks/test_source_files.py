"""Which files a process without a reloader could have loaded."""

import pytest

from devkit.services import source_files
from devkit.services.source_files import SourceIndex, SourceScope
from tests.support.repositories import write_files


@pytest.mark.parametrize("other_directory", [".", "src"])
def test_the_source_of_another_service_counts_only_if_this_one_names_it(tmp_path, other_directory):
    files = {
        "server.js": "require('./api/routes')",
        "api/routes.js": "import { tax } from '../shared/tax.js'",
        "shared/tax.js": "",
        "src/App.jsx": "",
    }
    write_files(tmp_path, files)
    scope = SourceScope(["javascript"], ["server.js"], ["server.js"], other_service_directories=[other_directory])
    index = SourceIndex(tmp_path, scope, dict(source_files.scan_files(tmp_path, scope)))
    assert [path for path in files if not index.could_load(path, is_new=False)] == ["src/App.jsx"]


def build_index(root, files):
    write_files(root, files)
    scope = source_files.resolve_exclusions(root, SourceScope(["javascript", "python"]))
    scanned = dict(source_files.scan_files(root, scope))
    return SourceIndex(root, scope, scanned), scanned


@pytest.mark.parametrize(
    ("code", "is_source"),
    [
        ({"a.js": "const site = JSON.parse(fs.readFileSync('site.json'))\nfs.writeFileSync(upload, body)"}, True),
        ({"a.py": "SITE = BASE / 'site.json'\nif SITE.exists():\n  SITE.read_text()\nopen(upload, 'wb')"}, True),
        ({"a.js": "const file = './site.json'\nfs.readFileSync(file)\nfs.writeFileSync(file, text)"}, False),
        ({"a.js": "fs.readFileSync('site.json')\nfs.writeFileSync(\n  'site.json',\n  text)"}, False),
        ({"a.py": "open('site.json')\nsave('site.json')\ndef save(path): open(path, 'w')"}, False),
        ({"a.py": "SITE = 'site.json'", "b.py": "from a import SITE\nopen(SITE, mode='r+')"}, False),
    ],
)
def test_a_data_file_is_source_unless_the_app_may_write_that_file(tmp_path, code, is_source):
    index, _ = build_index(tmp_path, {**code, "site.json": "{}"})
    assert index.could_load("site.json", is_new=False) == is_source


def test_an_imported_module_is_source_although_it_is_named_like_a_test(tmp_path):
    _, scanned = build_index(
        tmp_path, {"app.py": "from ab_test import x", "ab_test.py": "", "test_app.py": "import app"}
    )
    assert sorted(scanned) == ["ab_test.py", "app.py"]


def test_the_build_output_that_a_workspace_package_exports_is_source(sandbox):
    manifest = '{"main": "./dist/index.js"}'
    app = sandbox.checkout({".gitignore": "dist/", "package.json": manifest, "ui/package.json": manifest})
    with app.acting():
        _, scanned = build_index(app.root, {"dist/index.js": "", "ui/dist/index.js": "", "docs/dist/index.js": ""})
    assert [path for path in scanned if "dist" in path] == ["ui/dist/index.js"]
