"""From `provider/model` to the engine's client, and from its failures to errors that say what to do."""

from contextlib import suppress
from functools import lru_cache

from pydantic_ai import exceptions
from pydantic_ai.models import Model, infer_model

from devkit.agents.engine.turn_environment import TurnEnvironment
from devkit.core.errors import DevkitError, ProjectError, UsageError, translate_error

MAX_REQUESTS_PER_TURN = 200


def get_model(name: str, environment: TurnEnvironment) -> Model:
    environment.apply_to_process()
    try:
        return _create_model(name, frozenset(environment.env.items()))
    except Exception as error:  # each provider's library has errors of its own
        message = str(error) or type(error).__name__
        if "API_KEY" in message:
            key = next(word.strip("`.,'\"") for word in message.split() if "API_KEY" in word)
            raise UsageError(
                "no-key", f"{name} needs {key}, which is not set", f"set {key}, in your shell or .env.local"
            ) from None
        raise UsageError(
            "no-model",
            f"cannot use {name}: {message.splitlines()[0]}",
            "name a model as openai/NAME, anthropic/NAME or openai-chat/NAME",
        ) from None


@lru_cache(32)
def _create_model(name: str, env: frozenset[tuple[str, str]]) -> Model:
    """Cached by `env`, since a client holds its key and its open connections."""
    return infer_model(name.replace("/", ":", 1))


def preload_provider(name: str) -> None:
    """Import the likely provider's library before the first turn has to."""
    with suppress(Exception):
        infer_model(name.replace("/", ":", 1))


def build_truncation_error(model: str, thread_id: str) -> DevkitError:
    return ProjectError(
        "model-error",
        f"the answer stopped at the output limit of {model}, so it is not complete",
        f"devkit threads show {thread_id} has its beginning; "
        f"for the rest, devkit threads send {thread_id} 'go on' --wait",
    )


def translate_turn_error(error: BaseException, model: str, thread_id: str) -> DevkitError:
    retry_command = f"devkit threads send {thread_id} 'go on'"
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, DevkitError):
        return type(error)(error.code, error.message, f"{error.fix}; then {retry_command}")
    if isinstance(error, exceptions.ModelHTTPError):
        advice = {401: "check its API key", 403: "check its API key", 404: "check the model's name"}
        advice[429] = "wait for the rate limit, or raise the quota"
        first_step = advice.get(error.status_code)
        message = f"{model} answered {error.status_code}: {str(error.body)[:1000]}"
        return ProjectError(
            "model-error", message, f"{first_step}; then {retry_command}" if first_step else retry_command
        )
    if isinstance(error, exceptions.UsageLimitExceeded):
        return ProjectError(
            "thread-limit", f"the turn stopped at its limit of {MAX_REQUESTS_PER_TURN} model requests", retry_command
        )
    if isinstance(error, exceptions.AgentRunError):
        return ProjectError(
            "model-error",
            f"{model}: {error.message[:1000]}",
            f"check the provider and its base URL; then {retry_command}",
        )
    return translate_error(error if isinstance(error, Exception) else RuntimeError(repr(error)))
