"""The base of every operation's result."""

import msgspec


class Result(msgspec.Struct, kw_only=True):
    """`--json` and MCP show the fields; the command line shows `text()` and exits with `exit_code()`."""

    ok: bool = True

    def text(self) -> str:
        raise NotImplementedError

    def exit_code(self) -> int:
        return 0 if self.ok else 1

    def json(self) -> dict[str, object]:
        return {"ok": self.ok, **msgspec.to_builtins(self)}
