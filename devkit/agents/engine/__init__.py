"""The worker: the only part of devkit that imports pydantic-ai. Its imports take seconds."""

import os

PYDANTIC_AI_ENV = {"PYDANTIC_AI_NO_BANNER": "1", "PYDANTIC_AI_NO_VERSION_CHECK": "1"}
os.environ.update(PYDANTIC_AI_ENV)
