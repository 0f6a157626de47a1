"""What the library raises. Each message names the cause and, after a semicolon, what to do about it."""

from ._results import Change, Result


class Error(Exception):
    """The base of the others."""


class DaemonUnavailable(Error):
    """No daemon could be found or started, or it went away before it answered."""


class CallFailed(Error):
    """The daemon refused a call, or could not carry it out."""


class CommandFailed(Error):
    """A command that was run with `check=True` did not exit 0."""

    def __init__(self, result: Result) -> None:
        super().__init__(result)
        self.result = result

    def __str__(self) -> str:
        lines = [f"the command exited {self.result.exit_code}", *self.result.errors, self.result.stderr[-2000:]]
        return "\n".join(lines).rstrip()


class NotApplied(Error):
    """`apply` left out the changes in `pending`. It did apply `applied` others.

    If this leaves the `with` block of its sandbox, which `sandbox` names, that sandbox is kept.
    """

    def __init__(self, applied: int, pending: list[Change], sandbox: str = "") -> None:
        super().__init__(applied, pending, sandbox)
        self.applied, self.pending, self.sandbox = applied, pending, sandbox

    def __str__(self) -> str:
        reasons = "".join(f"\n  {change.path!r}: {change.conflict or change.flagged}" for change in self.pending[:20])
        return (f"applied {self.applied} and left out {len(self.pending)}; read those, then pass include_flagged=True "
                f"for a flagged file or overwrite=True for a conflict, or, if the sandbox is kept, run "
                f"`sandboxctl changes review {self.sandbox}`:{reasons}")
