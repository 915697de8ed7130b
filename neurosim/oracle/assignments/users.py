"""Runs submissions as another user, who cannot write their grades."""

import os
import pwd
import shutil
import stat
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from neurosim.errors import InputError
from neurosim.oracle.transport import process
from neurosim.oracle.transport.protocol import ProgramError

CHECK_TIMEOUT_SECONDS = 30


@dataclass(frozen=True)
class RunAs:
    """The account that runs submissions. If `name` is None, it is the current user."""

    name: str | None = None

    def wrap_command(self, command: Sequence[str]) -> list[str]:
        if self.name is None:
            return list(command)
        user = pwd.getpwnam(self.name)
        identity = [f"--reuid={user.pw_uid}", f"--regid={user.pw_gid}", "--clear-groups"]
        return ["setpriv", *identity, "--no-new-privs", "env", f"HOME={user.pw_dir}", *command]

    def grant_access(self, root: Path) -> None:
        """Recursively change the owner of `root` to the user, without following symlinks."""
        if self.name is not None:
            user = pwd.getpwnam(self.name)
            for path in (*root.rglob("*"), root):
                os.lchown(path, user.pw_uid, user.pw_gid)

    def validate_user(self, command: Sequence[str] = ("true",)) -> None:
        """Raise InputError unless `command` succeeds as the user."""
        if self.name is None:
            return
        if self.name not in (user.pw_name for user in pwd.getpwall()):
            raise InputError(f"user: {self.name!r} is not in the password database")
        if os.geteuid() or not shutil.which("setpriv"):
            raise InputError("user: changing the user requires root, and setpriv from util-linux")
        if error := self._find_error(command):
            raise InputError(f"user: {self.name} cannot run the submissions: {error}")

    def check_protected(self, path: Path) -> None:
        """Raise InputError if the user could create, change or replace `path`."""
        if self.name is None:
            return
        existing_paths = [x for x in (path.resolve(), *path.resolve().parents) if x.exists()]
        for entry in existing_paths:
            # In a sticky directory such as /tmp, a user can create entries but not replace others'.
            is_sticky = entry.stat().st_mode & stat.S_ISVTX and entry != existing_paths[0]
            is_owner = entry.stat().st_uid == pwd.getpwnam(self.name).pw_uid
            if is_owner or not (is_sticky or self._find_error(["test", "-w", str(entry)])):
                raise InputError(
                    f"user: {self.name} has write access to {entry}, and so to {path}; remove that"
                    " permission, or choose another path"
                )

    def _find_error(self, command: Sequence[str]) -> str:
        try:
            process.run_command(self.wrap_command(command), b"", CHECK_TIMEOUT_SECONDS)
        except ProgramError as error:
            return error.stderr.strip().rpartition("\n")[2] or error.cause
        return ""
