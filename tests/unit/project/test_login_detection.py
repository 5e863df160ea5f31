from devkit.project.login_detection import detect_login_adapter
from tests.support.repositories import write_files


def test_detection_skips_virtualenvs_and_needs_exactly_one_match(tmp_path):
    files = {"env/pyvenv.cfg": "", "env/x.py": "import flask_login", "web/package.json": '"next-auth": "5"'}
    assert detect_login_adapter(write_files(tmp_path, files)) == "authjs"
    write_files(tmp_path, {"app.py": "\ufefffrom flask_login import LoginManager\r\n"})
    assert detect_login_adapter(tmp_path) is None
