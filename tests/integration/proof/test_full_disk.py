"""A file size limit makes writes fail partway, as a full disk does."""

import errno
import resource
from contextlib import contextmanager

import pytest

from devkit.browser import artifacts
from devkit.browser.capture import Screenshot
from devkit.image import drawing
from devkit.project import Project
from devkit.proof import proof_builder, script_parser


@contextmanager
def limit_file_size(byte_count):
    previous = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (byte_count, previous[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, previous)


def save_image(project):
    artifacts.save_screenshot(project, Screenshot(drawing.draw_placeholder(1280, 720, "a page")), "home")


def write_proof(project):
    script = script_parser.parse_script("run true\n", "-", project.root)
    proof_builder.build_proof(
        script, project, None, project.context.env, name="home", user=None, confined=False, with_video=False
    )


@pytest.mark.parametrize("write", [save_image, write_proof])
def test_a_failed_write_names_its_path_and_leaves_no_artifact(sandbox, write):
    with sandbox.checkout({"devkit.toml": '[services.web]\ncommand = "true"'}).acting():
        project = Project.load()
        with pytest.raises(OSError) as raised, limit_file_size(2000):
            write(project)
    assert raised.value.errno == errno.EFBIG
    assert raised.value.filename.startswith(str(project.artifacts_directory / "home"))
    assert list(project.artifacts_directory.iterdir()) == []
