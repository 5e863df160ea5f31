import shutil

from tests.support.sandbox import Checkout, wait_until
from tests.support.service_projects import create_project, format_service_table

CONTINUOUS_OUTPUT = "i=0; while :; do echo line $((i+=1)); sleep 0.002; done"


def test_a_worktree_can_be_removed_while_a_service_logs_and_a_deleted_log_returns(sandbox):
    main = create_project(sandbox, format_service_table("worker", command=CONTINUOUS_OUTPUT, health={"log": "line"}))
    main.write(".gitignore", "modules-*\n")
    main.git("add", "-A")
    main.git("commit", "-qm", "Add a worker")
    main.git("worktree", "add", "-q", str(sandbox.directory / "branch"))
    app = Checkout(sandbox, sandbox.directory / "branch")
    app.run("ensure")

    for delete_log in (lambda: shutil.rmtree(app.root / ".amp"), lambda: app.git("clean", "-qfdx")):
        delete_log()
        wait_until(lambda: "[worker] line" in app.log())

    for index in range(3000):  # so that git is still deleting when the next line is logged
        app.write(f"modules-{index % 30}/{index}.js", "")
    main.git("worktree", "remove", str(app.root))
    assert not app.root.exists()
