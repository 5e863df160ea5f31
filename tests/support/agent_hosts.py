"""The npm package of each coding agent's own command line, for opt-in tests."""

HOST_PACKAGES = {
    "amp": "@ampcode/cli@0.0.1790142911-g7618fb",
    "claude": "@anthropic-ai/claude-code@2.1.358",
    "codex": "@openai/codex@0.177.4",
    "opencode": "opencode-ai@1.19.5",
    "copilot": "@github/copilot@1.0.102",
}
