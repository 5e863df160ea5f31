"""A real model, on the CPU, calls a plugin's tool. This shows that the wiring works, and nothing about quality."""

import contextlib
import os
import shutil
import subprocess
from http.client import HTTPConnection
from pathlib import Path

import pytest

from tests.support.sandbox import BIN, wait_until

pytestmark = [pytest.mark.opt_in, pytest.mark.timeout(1800)]
HERE = Path(__file__).with_name("small_model")
PLUGIN = """
def register(kit):
    def weather(input, ctx):
        open("asked", "w").write(input["city"])
        return "7 degrees and foggy"

    schema = {"properties": {"city": {"type": "string"}}, "required": ["city"]}
    kit.register_tool("get_weather", "The weather in a city", schema, weather)
    kit.register_agent_mode("weather", "Tells the weather", kit.create_agent("weather", tools=["get_weather"]))
"""


def test_a_real_model_calls_a_tool_and_uses_its_result(sandbox, tmp_path):
    if not (server := shutil.which("llama-server")):
        create = ["micromamba", "create", "-qy", "-p", tmp_path / "llama", "-c", "conda-forge", "llama.cpp=*=cpu*"]
        subprocess.run(create, check=True)
        server = tmp_path / "llama/bin/llama-server"
    libraries = [f"--with={name}" for name in ("gguf", "huggingface_hub", "safetensors")]
    weights, port = tmp_path / "model.gguf", sandbox.port + 200
    subprocess.run([BIN / "uv", "run", "--no-project", *libraries, HERE / "convert.py", weights], check=True)
    options = [
        "--jinja",
        "--chat-template-file",
        HERE / "chat.jinja",
        "--temp",
        "0",
        "-n",
        "80",
        "-c",
        "2048",
        "-t",
        "1",
    ]
    app = sandbox.checkout({".amp/plugins/weather.py": PLUGIN})
    env = {
        "DEVKIT_MODEL": "openai-chat/smollm2",
        "OPENAI_BASE_URL": f"http://127.0.0.1:{port}/v1",
        "OPENAI_API_KEY": None,
    }

    def is_ready():
        assert llama.poll() is None
        with contextlib.suppress(OSError), contextlib.closing(HTTPConnection("127.0.0.1", port, timeout=5)) as health:
            health.request("GET", "/health")
            return health.getresponse().status == 200

    with subprocess.Popen([server, "-m", weights, "--port", str(port), *options], env=os.environ) as llama:
        try:
            wait_until(is_ready, 120)
            answer = app.run("agents", "run", "weather", "What is the weather in Paris?", env=env, timeout=600).stdout
        finally:
            llama.kill()
    assert (app.root / "asked").read_text() == "Paris"
    assert "foggy" in answer
