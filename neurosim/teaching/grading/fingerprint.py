"""Digests of all inputs of a grade, to detect stale stored grades."""

import hashlib
import os
from contextlib import suppress
from functools import cache
from pathlib import Path

from neurosim.oracle.options import CheckOptions
from neurosim.teaching.grading.gradebook import Fingerprint
from neurosim.teaching.grading.harness import Harness, list_files
from neurosim.teaching.grading.submission import GradingConfig

PACKAGE_DIRECTORY = Path(__file__).parents[2]
FORMAT_1_OPTIONS = (
    "hidden output features layers scenario bias loss like precision activation_error format seed"
    " allow timeout"
)


def _hash_values(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()


def _hash_file(path: Path) -> bytes:
    with suppress(OSError), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
    return b""


def _hash_tree(root: Path) -> str:
    return _hash_values(
        *((str(file.relative_to(root)), _hash_file(file)) for file in list_files(root))
    )


@cache
def _hash_package_source() -> str:
    """Return a digest of neurosim's source, which can change while its version number does not."""
    return _hash_values(*map(_hash_file, sorted(PACKAGE_DIRECTORY.rglob("*.py"))))


class Fingerprinter:
    """Computes fingerprints. It reads each file once, and so ignores changes during grading."""

    def __init__(
        self,
        config: GradingConfig,
        probes: object,
        harness: Harness,
        output_directory: Path,
    ) -> None:
        self._harness, self._base_directory = harness, output_directory.resolve().parent
        self._hash_tree = cache(_hash_tree)
        self._probe_digest = _hash_values(probes)
        self._version_digest = _hash_package_source()
        self._command_digest = _hash_values(
            list(config.command),
            list(config.build),
            float(CheckOptions.from_keywords(timeout=config.options.get("timeout")).timeout),
            config.run_as,
            float(config.time_limit),
            [os.environ.get(name) for name in ("CC", "CFLAGS", "LDFLAGS", "NODE_OPTIONS")],
        )

    def compute_fingerprint(self, submission: Path) -> Fingerprint:
        paths = self._harness.paths | self._harness.find_imports(submission)
        return Fingerprint(
            version=self._version_digest,
            probes=self._probe_digest,
            command=self._command_digest,
            submission=self._hash_tree(submission),
            files={self._format_path(path): self._hash_tree(path) for path in sorted(paths)},
        )

    def _format_path(self, path: Path) -> str:
        """Return a relative path where possible, so that a course directory can be moved."""
        with suppress(ValueError):
            path = path.relative_to(self._base_directory)
        return str(path)

    def find_change(self, fingerprint: Fingerprint | None, submission: Path) -> str | None:
        """Return the name of an input that differs from `fingerprint`, or None.

        The command is not compared: submissions in different languages use different commands.
        """
        if fingerprint is None or fingerprint.version != self._version_digest:
            return "neurosim"
        if fingerprint.probes != self._probe_digest:
            return "the probe flags"
        if submission.exists() and fingerprint.submission != self._hash_tree(submission):
            return "the submission"
        for name, digest in fingerprint.files.items():
            if self._hash_tree(self._base_directory / name) != digest:
                return name
        return None


def compute_format_1_digest(config: GradingConfig, submission: Path) -> str:
    """Return the digest of a format 1 record, which alone identifies its source directory."""
    options = {key: config.options.get(key) for key in FORMAT_1_OPTIONS.split()}
    command, build = tuple(config.command), list(config.build)
    time_limit = config.time_limit
    digest = hashlib.sha256(f"Assignment({command=}, {build=}, {options=}, {time_limit=})".encode())
    named_files = map(Path, [*command, *build, str(options["scenario"])])
    for file in [submission, *sorted(submission.rglob("*")), *named_files]:
        if file.is_file() and "__pycache__" not in file.parts:
            digest.update(bytes(file) + _hash_file(file))
    return digest.hexdigest()
