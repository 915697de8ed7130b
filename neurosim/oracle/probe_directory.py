"""Probes and replies as files, for a program that cannot be run as a command."""

import json
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from neurosim.errors import InputError
from neurosim.files import check_replaceable, check_writable, read_text, write_atomically
from neurosim.oracle.c_header import format_c_header
from neurosim.oracle.diagnosis.report import CheckReport
from neurosim.oracle.options import CheckOptions
from neurosim.oracle.probes.probe import Probe
from neurosim.oracle.probes.suite import build_probes
from neurosim.oracle.runner import run_probes
from neurosim.oracle.saving import compute_checksum, list_scenario_files, read_existing_file
from neurosim.oracle.transport.protocol import (
    MAX_REPLY_BYTES,
    ProgramError,
    RawReply,
    format_request,
    parse_reply,
)
from neurosim.oracle.vectors import compute_vectors

OPTIONS_FILE = "options.json"
CHECKSUMS_KEY = "checksums"  # in OPTIONS_FILE: the checksum of each other file, by name


def write_vectors(options: CheckOptions, directory: Path, force: bool = False) -> list[str]:
    """Write the vectors, each probe's request and the options. Return the file names.

    Without `force`, replace only unedited output of an earlier call. Never replace an input.
    """
    if directory.exists() and not directory.is_dir():
        raise InputError(f"{directory}: expected an output directory, got a file")
    files = {name: content.encode() for name, content in _generate_files(options)}
    old_checksums = {}
    with suppress(InputError):
        old_checksums = _read_options_file(directory)[1]
    checksums = old_checksums | {name: compute_checksum(files[name]) for name in files}
    # Written last, so that a failed write preserves the previous options.
    files[OPTIONS_FILE] = _encode_options(options, checksums)
    existing_paths = [directory / name for name in files if (directory / name).exists()]
    inputs = list_scenario_files(options)
    for path in existing_paths:
        check_writable(path, inputs)
    changed_paths = [
        path for path in existing_paths if read_existing_file(path) != files[path.name]
    ]
    unchanged_stems = {Path(name).stem for name in files} - {path.stem for path in changed_paths}
    if any(log.stem not in unchanged_stems for log in directory.glob("[0-9][0-9]-*.log")):
        raise InputError(f"{directory}: contains logs of other probes; choose another directory")
    is_generated = partial(_is_generated_file, old_checksums)
    for path in changed_paths:
        check_replaceable(path, is_generated, "unedited output of `neurosim vectors`", force)
    directory.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        write_atomically(directory / name, content)
    return list(files)


def _is_generated_file(checksums: dict[str, str], path: Path) -> bool:
    if path.name == OPTIONS_FILE:
        return bool(checksums)
    return checksums.get(path.name) == compute_checksum(read_existing_file(path))


def _generate_files(options: CheckOptions) -> Iterator[tuple[str, str]]:
    probes = build_probes(options)
    vectors = compute_vectors(options, probes)
    try:
        yield "vectors.json", json.dumps(vectors, allow_nan=False) + "\n"
    except ValueError:
        raise InputError("the values or their bounds overflow; lower training.rate") from None
    yield "vectors.h", format_c_header(vectors)
    for probe in probes:
        yield _get_request_filename(probe), format_request(probe)


def _encode_options(options: CheckOptions, checksums: dict[str, str]) -> bytes:
    scenario = options.scenario
    if scenario and Path(scenario).is_file():
        scenario = Path(scenario).resolve()
    document = dict(options) | {"scenario": scenario, CHECKSUMS_KEY: checksums}
    return json.dumps(document, default=str).encode() + b"\n"


def _get_request_filename(probe: Probe) -> str:
    return f"{probe.name}.{'json' if probe.is_json else 'txt'}"


def read_reply_options(directory: Path, **overrides: Any) -> CheckOptions:
    """Return the options stored in `directory`, updated with the `overrides` that are not None."""
    if not directory.is_dir():
        raise InputError(f"{directory}: is not a directory; expected `neurosim vectors` output")
    overrides = {key: value for key, value in overrides.items() if value is not None}
    return CheckOptions.from_keywords(**_read_options_file(directory)[0] | overrides)


def check_replies(directory: Path, options: CheckOptions) -> CheckReport:
    """Check each probe's NAME.log. A stress probe without any file is untested."""
    probes = [
        probe
        for probe in build_probes(options)
        if not probe.stress or any(directory.glob(f"{probe.name}.*"))
    ]
    for probe in probes:
        path = directory / _get_request_filename(probe)
        if (
            path.exists()
            and read_text(path, MAX_REPLY_BYTES).split() != format_request(probe).split()
        ):
            raise InputError(
                f"{path}: differs from the probe for these options; omit the options that select"
                " probes, or write the probes again with `neurosim vectors`"
            )
    return run_probes(partial(_read_log, directory), probes, options, accepts_new_probes=False)


def _read_options_file(directory: Path) -> tuple[dict[str, Any], dict[str, str]]:
    """Return the stored options and checksums; both are empty if there is no OPTIONS_FILE."""
    path = directory / OPTIONS_FILE
    try:
        keywords = dict(json.loads(read_text(path, MAX_REPLY_BYTES))) if path.exists() else {}
        checksums = dict(keywords.pop(CHECKSUMS_KEY, {}))
        CheckOptions.from_keywords(**keywords)
    except ValueError, TypeError, RecursionError:
        raise InputError(f"{path}: is corrupt; run `neurosim vectors` on a new directory") from None
    return keywords, checksums


def _read_log(directory: Path, probe: Probe) -> RawReply:
    path = directory / f"{probe.name}.log"
    if not path.is_file():
        cause = f"the log {path} does not exist; to skip a probe, write `skip` in its log"
        raise ProgramError(cause, has_started=False)
    if path.stat().st_size > MAX_REPLY_BYTES:
        raise ProgramError(f"the log {path} exceeds the limit of {MAX_REPLY_BYTES // 10**6} MB")
    return parse_reply(probe, path.read_bytes())
