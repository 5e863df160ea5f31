import signal

from tests.support.sandbox import is_alive, wait_until
from tests.support.service_projects import create_project, format_service_table


def test_an_interrupted_command_ends_the_subprocess_that_it_waits_for(sandbox):
    app = create_project(
        sandbox,
        format_service_table(),
        '[dev.checks.slow]\ncommand = "echo $$ > check.pid; exec sleep 600"\ntimeout = 300',
    )
    pid_file = app.root / "check.pid"

    def interrupt_preflight(number):
        pid_file.write_text("")
        with app.spawn("preflight") as client:
            pid = int(wait_until(pid_file.read_text))
            client.send_signal(number)
        wait_until(lambda: not is_alive(pid))

    interrupt_preflight(signal.SIGINT)
    interrupt_preflight(signal.SIGTERM)
    app.run("ensure")  # from here on, the daemon runs the command
    interrupt_preflight(signal.SIGKILL)
    assert "Traceback" not in app.log()
