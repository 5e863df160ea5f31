"""Rules about the source that the browser package relies on."""

import re
import subprocess
import sys

from devkit.browser.budgets import Budgets, get_budgets_in_milliseconds
from tests.support.sandbox import REPO

SOURCES = {path.relative_to(REPO).as_posix(): path.read_text() for path in (REPO / "devkit").rglob("*.py")}


def list_imported_packages(*modules):
    code = f"import sys, {', '.join(modules)}; print(*sys.modules)"
    return set(subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split())


def test_only_the_cdp_module_opens_a_session_or_names_a_method():
    cdp_use = re.compile(r"""new_(browser_)?cdp_session|\.(send|on|once)\(\s*["'][A-Z]\w+\.[a-z]\w+["']""")
    assert [name for name, source in SOURCES.items() if cdp_use.search(source)] == ["devkit/browser/cdp.py"]


def test_every_budget_is_used_and_the_page_scripts_use_only_those_of_the_table():
    script_source = "".join(path.read_text() for path in (REPO / "devkit/browser/page").glob("*.js"))
    script_names = set(re.findall(r"BUDGETS\.(\w+)", script_source))
    python_names = set(re.findall(r"BUDGETS\.(\w+)", "".join(SOURCES.values())))
    assert script_names <= set(get_budgets_in_milliseconds())
    fields = zip(Budgets.__struct_fields__, Budgets.__struct_encode_fields__, strict=True)
    assert [name for name, script_name in fields if name not in python_names and script_name not in script_names] == []


def test_the_rules_and_the_command_line_import_nothing_heavy():
    modules = ("devkit.verdicts.evaluation", "devkit.browser.executable", "devkit.api.shot", "devkit.api.image")
    assert not {"playwright", "PIL", "aiohttp"} & list_imported_packages(*modules)
