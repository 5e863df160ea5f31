"""`python run.py FRAMEWORK`: one action of the login protocol, for a Python app."""

import importlib
import importlib.util
import json
import os
import sys
import traceback
import types


def main() -> None:
    # This directory must not shadow the app's modules, so it becomes a package with its own name.
    package = sys.modules["devkit_login"] = types.ModuleType("devkit_login")
    package.__path__ = [os.path.dirname(os.path.abspath(__file__))]
    sys.path[:] = [os.getcwd(), *(entry for entry in sys.path if os.path.realpath(entry) != _get_adapter_directory())]
    protocol = importlib.import_module("devkit_login.protocol")
    verifier = importlib.import_module("devkit_login.verifier").Verifier()
    importlib.import_module("devkit_login.connection_guard").install_guard()

    # Whatever the app prints as it loads goes to stderr.
    output = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    exit_code = 0
    try:
        login = protocol.LoginRequest(sys.argv[1])
        sys.argv[:] = login.argv[:1] or ["app"]
        if not importlib.util.find_spec(login.framework):
            problem = f"{sys.executable} has no {login.framework}"
            raise protocol.create_option_error(problem, 'python = ".venv/bin/python"')
        with verifier.record_file_reads():
            adapter = importlib.import_module(f"devkit_login.for_{login.framework}").load_adapter(login)
        response = adapter.run_action(login)
        print(json.dumps(response), file=output, flush=True)
        verifier.serve_queries(adapter, login, response)
    except protocol.LoginError as error:
        json.dump({"error": vars(error)}, output)
    except BaseException:
        traceback.print_exc()
        exit_code = 1
    for stream in (output, sys.stdout, sys.stderr):
        stream.flush()
    os._exit(exit_code)  # threads that the app started as it loaded would keep this process alive


def _get_adapter_directory() -> str:
    return os.path.dirname(os.path.realpath(__file__))


if __name__ == "__main__":
    main()
