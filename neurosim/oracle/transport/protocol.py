"""Version 1 of the protocol: formats a request as text or JSON, and parses a reply."""

import json
import re
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice, takewhile
from typing import Any

from neurosim.formatting import format_count
from neurosim.oracle.probes.probe import Probe
from neurosim.oracle.support import PROTOCOL_ACTIVATIONS

INTERMEDIATE_KINDS = ("net", "o", "delta")
VALUE_KINDS = ("G", "E", "o")
JSON_SETTING_KEYS = ("activations", "betas", "rate", "momentum", "decay", "loss")
MAX_REPLY_BYTES = 16_000_000
MAX_LABELLED_LINES = 100_000  # lines that begin with a label of the protocol
NUMBER_PATTERN = re.compile(
    r"[-+]?(?:(?:[0-9]{1,400}(?:\.[0-9]{0,1100})?|\.[0-9]{1,1100})(?:e[-+]?[0-9]{1,4})?"
    r"|inf(?:inity)?|nan(?:\(\w*\))?)",
    re.IGNORECASE | re.ASCII,
)
LABEL_REGEX = r"[ \t]*(W|G|E|skip|net|o|delta)(?!\S)(.*)"
LINE_PATTERN = re.compile("^" + LABEL_REGEX, re.MULTILINE)
# A label may also follow a prompt or a time stamp.
PROMPTED_LINE_PATTERN = re.compile(r"(?:^|[?:>\]0-9])" + LABEL_REGEX, re.MULTILINE)
WEIGHT_LINE_PATTERN = re.compile(r"^[ \t]*W[ \t:=,]+[-+.0-9]", re.MULTILINE)  # even if malformed
TOKEN_PATTERN = re.compile(r"\S+")

type PrintedRows = dict[str, list[list[str]]]  # the tokens of each line, by its label


class ProgramError(Exception):
    """The program produced no usable reply, so its arithmetic is unchecked."""

    def __init__(
        self, cause: str, stderr: str = "", timed_out: bool = False, has_started: bool = True
    ) -> None:
        super().__init__(cause)
        self.cause, self.stderr = cause, stderr
        self.timed_out, self.has_started = timed_out, has_started


@dataclass
class RawReply:
    """Numbers as printed by a command, or as floats from a Python function."""

    weights: list[list[Any]]  # a row for each update
    # The rows of net, o and δ; without weights, of G, E and o. A skip has no rows at all.
    intermediates: PrintedRows = field(default_factory=dict)


def format_request(probe: Probe) -> str:
    if probe.is_json:
        return json.dumps(build_json_request(probe)) + "\n"
    lines: list[Iterable[object]] = [[len(probe.sizes), *probe.sizes]]
    lines += zip(map(PROTOCOL_ACTIVATIONS.index, probe.activations), probe.betas, strict=True)
    lines.append([probe.rate, probe.momentum, probe.decay])
    for matrix in probe.matrix_slots:
        lines += ([probe.edges.get(slot, 0.0) for slot in row] for row in matrix)
    lines.append([len(probe.batches)])
    for batch in probe.batches:
        lines += [[len(batch)], *([*sample.inputs, *sample.targets] for sample in batch)]
    return "".join(" ".join(map(str, line)) + "\n" for line in lines)


def build_json_request(probe: Probe) -> dict[str, Any]:
    return {
        "version": 1,
        "layers": [[u.name for u in layer] for layer in probe.network.layers],
        **{key: getattr(probe, key) for key in JSON_SETTING_KEYS},
        "edges": [
            {"from": u, "to": v, "weight": weight, "frozen": probe.is_frozen(u, v)}
            for (u, v), weight in probe.edges.items()
        ],
        "updates": [
            [{"inputs": sample.inputs, "targets": sample.targets} for sample in batch]
            for batch in probe.batches
        ],
    }


def parse_reply(probe: Probe, output: bytes) -> RawReply:
    text = output.decode("utf-8-sig", errors="replace").replace("\r", "\n")
    if probe.is_json:
        return _parse_json_reply(probe, text)
    try:
        return _parse_text_reply(probe, text, LINE_PATTERN)
    except ProgramError:
        # A prompt without a newline precedes the reply on the same line.
        with suppress(ProgramError):
            return _parse_text_reply(probe, text, PROMPTED_LINE_PATTERN)
        if not WEIGHT_LINE_PATTERN.search(text) and (rows := _read_value_rows(probe, text)):
            return _build_value_reply(probe, rows)
        raise


def _parse_text_reply(probe: Probe, text: str, line_pattern: re.Pattern[str]) -> RawReply:
    weight_count, update_count = len(probe.slots), len(probe.batches)
    reply = RawReply([], {label: [] for label in INTERMEDIATE_KINDS})
    neuron_count, sample_count = len(probe.network.computing_neurons), sum(map(len, probe.batches))
    first_error = ""  # deferred: the line may be debug output, such as "W = [[…]]"
    for line in islice(line_pattern.finditer(text), MAX_LABELLED_LINES + 3 * sample_count):
        label, tokens = line[1], line[2].split(maxsplit=weight_count + neuron_count)
        if label == "skip" and not tokens:
            return RawReply([])
        if label == "W":
            tokens += _read_continuation(text, line.end(), weight_count - len(tokens))
            if not (error := _describe_row_error(tokens, weight_count)):
                reply.weights.append(tokens)
            elif not first_error:
                first_error = f"the line W for update {len(reply.weights) + 1} {error}"
        elif label in INTERMEDIATE_KINDS and not _describe_row_error(tokens, neuron_count):
            reply.intermediates[label].append(tokens)
        if len(reply.weights) > update_count:
            raise ProgramError(
                f"the program printed more lines W than the update count of {update_count};"
                " print one after each update, and none before the first"
            )
    if len(reply.weights) < update_count:
        raise ProgramError(
            first_error or _describe_missing_rows(len(reply.weights), update_count, text)
        )
    reply.intermediates = {
        label: rows for label, rows in reply.intermediates.items() if len(rows) == sample_count
    }
    return reply


def _read_value_rows(probe: Probe, text: str) -> PrintedRows:
    """Return the lines G, E and o that begin with a number. Other lines are debug output."""
    rows: PrintedRows = {}
    for line in islice(LINE_PATTERN.finditer(text), MAX_LABELLED_LINES):
        label, tokens = line[1], line[2].split(maxsplit=len(probe.slots))
        if label == "G":
            tokens += _read_continuation(text, line.end(), len(probe.slots) - len(tokens))
        if label in VALUE_KINDS and tokens and NUMBER_PATTERN.fullmatch(tokens[0]):
            rows.setdefault(label, []).append(tokens)
    return rows


def _build_value_reply(probe: Probe, rows_by_kind: PrintedRows) -> RawReply:
    """Return a reply without weights, if each kind has a valid number of rows of valid length."""
    batch_count, sample_count = len(probe.batches), sum(map(len, probe.batches))
    shapes = {  # the valid numbers of rows, and the valid lengths
        "G": ([batch_count], [len(probe.slots)]),
        "E": ([batch_count, sample_count], [1]),
        "o": ([sample_count], [len(probe.network.computing_neurons), probe.sizes[-1]]),
    }
    for kind, rows in rows_by_kind.items():
        row_counts, lengths = shapes[kind]
        length = len(rows[0]) if len(rows[0]) in lengths else lengths[0]
        if len(rows) not in row_counts or any(_describe_row_error(row, length) for row in rows):
            raise ProgramError(
                f"the reply has no line W, and {format_count(len(rows), 'line')} {kind}; expected"
                f" {format_count(row_counts[0], 'line')} with {format_count(length, 'number')} each"
            ) from None
    return RawReply([], rows_by_kind)


def _read_continuation(text: str, start: int, missing_count: int) -> list[str]:
    """Return up to `missing_count` numbers that continue a line W on the following lines."""
    tokens = (match[0] for match in TOKEN_PATTERN.finditer(text, start))
    return list(takewhile(NUMBER_PATTERN.fullmatch, islice(tokens, max(0, missing_count))))


def _describe_row_error(tokens: list[str], expected_count: int) -> str:
    for token in tokens[: expected_count + 1]:
        if not NUMBER_PATTERN.fullmatch(token):
            error = f"contains {token[:30]!r}, which is not a number"
            if "," in token:
                error += "; use a decimal point, and only spaces between numbers"
            return error
    if len(tokens) == expected_count:
        return ""
    prefix = "more than " if len(tokens) > expected_count else ""
    count = prefix + format_count(min(len(tokens), expected_count), "number")
    return f"has {count}; this network has {expected_count} weights, biases included"


def _describe_missing_rows(row_count: int, update_count: int, text: str) -> str:
    if row_count:
        lines = format_count(row_count, "line")
        return f"the program printed {lines} W for {update_count} updates; print one after each"
    if not text.strip():
        return "the program printed nothing; after each update, print a line W with all weights"
    last_line = text.strip()[-2000:].rsplit("\n", 1)[-1][:50]
    return f"the output has no line that begins with W and a space; the last line is {last_line!r}"


def _parse_json_reply(probe: Probe, text: str) -> RawReply:
    document = _find_last_object(text)
    if document.get("skip") is True:
        return RawReply([])
    rows, update_count = document.get("weights"), len(probe.batches)
    values = {
        kind: list(map(_read_json_row, document[kind]))
        for kind in VALUE_KINDS
        if isinstance(document.get(kind), list) and document[kind]
    }
    if rows is None and values:
        return _build_value_reply(probe, values)
    if not (isinstance(rows, list) and all(isinstance(row, list) for row in rows)):
        raise ProgramError('the reply must have "weights": a list of numbers for each update')
    if len(rows) != update_count:
        actual, expected = format_count(len(rows), "list"), format_count(update_count, "update")
        raise ProgramError(f'"weights" has {actual} for {expected}')
    weights = list(map(_read_json_row, rows))
    for update, tokens in enumerate(weights, 1):
        if error := _describe_row_error(tokens, len(probe.slots)):
            raise ProgramError(f'"weights" for update {update} {error}')
    return RawReply(weights)


def _read_json_row(row: Any) -> list[str]:
    """Return the tokens of a list or of one number. JavaScript writes NaN as null."""
    return ["nan" if x is None else str(x) for x in (row if isinstance(row, list) else [row])]


def _find_last_object(text: str) -> dict[str, Any]:
    """Return the last JSON reply in `text`, with its numbers as strings."""
    decoder = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)
    offsets = deque((match.end() - 1 for match in re.finditer(r"(?m)^[^{\n]*\{", text)), maxlen=20)
    for start in reversed(offsets):
        with suppress(ValueError, RecursionError):
            document: dict[str, Any] = decoder.raw_decode(text, start)[0]
            if document.keys() & {"weights", "skip", *VALUE_KINDS}:
                return document
    raise ProgramError('the program printed no JSON object with the key "weights" or "skip"')
