import hashlib

from devkit.services import fingerprint


def test_watch_takes_directories_deep_globs_and_names_with_brackets(tmp_path):
    for name in ("app/[id].js", "pkg/a/x.py", "pkg/a/node_modules/y.py", "pkg/b/migrations/1.sql", "top.py"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "pkg/a/loop").symlink_to(tmp_path / "pkg")

    def list_matches(pattern):
        return sorted(key.removeprefix("file ") for key in fingerprint.digest_files([pattern], tmp_path, tmp_path))

    assert list_matches("app/[id].js") == ["app/[id].js"]
    assert list_matches("pkg") == list_matches("pkg/**") == ["pkg/a/x.py", "pkg/b/migrations/1.sql"]
    assert list_matches("**/*.py") == ["pkg/a/x.py", "top.py"]
    assert list_matches("pkg/*/**/migrations/*.sql") == ["pkg/b/migrations/1.sql"]


def test_a_file_larger_than_one_chunk_has_the_digest_that_run_records_store(tmp_path):
    (path := tmp_path / "lock").write_bytes(content := bytes(range(256)) * 1000)
    assert fingerprint.digest_file(str(path)) == hashlib.sha1(content).hexdigest()[:16]
