"""Programs that crash or hang, and malformed replies."""

import json
import random
import re
import sys
import time
from pathlib import Path

import graph_net
import pytest
import student_net
from oracle_helpers import check_reply_function

from neurosim.oracle import check
from neurosim.oracle.transport import process
from neurosim.oracle.transport.protocol import ProgramError


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("sleep 60", "did not finish within 0.3 s"),
        ("exec >&- 2>&-; sleep 60", "did not finish"),
        ("exec <&-", "printed nothing"),
        ("echo W 1 2", "has 2 numbers; this network has 9 weights"),
        ("kill -SEGV $$", "crashed"),
        ("exit 3", "exit status 3"),
    ],
)
def test_program_error_reports_cause_and_stderr(script, cause):
    report = check(["sh", "-c", f"echo diagnostic >&2; {script}"], timeout=0.3, layers="2-3")
    assert (report.verdict, report.stderr) == ("error", "diagnostic\n")
    assert cause in report.error
    assert list(report.outcomes.values())[:2] == ["error", "not run"]


@pytest.mark.parametrize("script", ["yes", "yes >&2", "cat /dev/zero"])
def test_program_is_killed_at_the_output_limit(script):
    report = check(["sh", "-c", script], scenario="xor")
    assert "more than 16 MB" in report.error and len(str(report)) < 6000


def test_missing_executable_is_an_error():
    assert "could not be started" in check("./no-such-program", scenario="xor").error


def test_report_shows_the_request_only_if_the_program_started():
    assert "Its input was" not in str(check("./no-such-program", scenario="xor"))
    assert "Its input was" in str(check(["echo", "there is no log"], scenario="xor"))


def test_request_larger_than_pipe_buffer_does_not_block():
    with pytest.raises(ProgramError, match="did not finish"):
        process.run_command(["sleep", "60"], bytes(10**6), timeout=0.1)
    assert process.run_command(["cat"], bytes(10**6), timeout=10) == (bytes(10**6), "")


def test_time_limit_applies_to_all_probes_in_total():
    assert (
        "time limit of 0.3 s" in check(["sh", "-c", "sleep 0.2; echo skip"], time_limit=0.3).error
    )


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("child", ["sleep 60", "setsid sleep 60"])
@pytest.mark.parametrize("last_command", ["sleep 0.1", "wait"])
def test_child_processes_are_killed(tmp_path, child, last_command):
    report = check(
        ["sh", "-c", f"{child} & echo $! > pid; {last_command}"],
        cwd=tmp_path,
        timeout=0.3,
        scenario="xor",
    )
    assert report.verdict == "error"
    pid, deadline = int((tmp_path / "pid").read_text()), time.monotonic() + 5
    while is_running(pid) and time.monotonic() < deadline:  # signals are asynchronous
        time.sleep(0.01)
    assert not is_running(pid)


def test_report_escapes_control_characters():
    assert "\x1b" not in str(check(["sh", "-c", r"printf '\033[2J' >&2; printf '\033[2J'"]))


@pytest.mark.parametrize(
    "add_noise",
    [
        lambda reply: "\ufeff" + reply.replace("\n", "\r\n"),
        lambda reply: "Weights loaded\nW = [[0.1]]\nskipping nothing\n\n" + reply + "done",
        lambda reply: "  " + reply.replace(" ", "\t").upper().rstrip(),
        lambda reply: reply.replace(" ", "\n"),
        lambda reply: "Layers? " + reply.replace("W", "Next sample: W"),
        lambda reply: reply.replace("W", "[  12.045] W"),
        lambda reply: "before: " + reply.splitlines()[0] + "\n" + reply,
    ],
)
def test_debug_output_and_whitespace_are_ignored(add_noise):
    assert check_reply_function(lambda text: add_noise(student_net.compute_reply(text, fmt="%e")))


@pytest.mark.parametrize(
    ("corrupt_reply", "cause"),
    [
        (lambda reply: reply.replace(".", ","), "use a decimal point"),
        (lambda reply: reply.replace("W", "W 1"), "more than 9 numbers"),
        (lambda reply: reply + reply, "more lines W"),
        (lambda reply: reply.splitlines()[0], "1 line W for 2 updates"),
        (lambda reply: reply.replace("W", "W:"), "no line that begins with W"),
    ],
)
def test_malformed_reply_error_describes_expected_format(corrupt_reply, cause):
    assert (
        cause
        in check_reply_function(lambda text: corrupt_reply(student_net.compute_reply(text))).error
    )


def test_fuzzed_replies_raise_no_exception():
    invalid_tokens = (
        'nan -inf 1e308 1e999 5e-324 0e9999 0x1p3 ٣ 1_0 W skip o , { ] null true "x" \0 \r'
    )
    generator, verdicts = random.Random(1), set()

    def fuzz_reply(text):
        reply = (
            graph_net.compute_reply(text)
            if "{" in text
            else student_net.compute_reply(text, prints_intermediates=True)
        )
        tokens = re.split(r"([\s,\[\]]+)", reply)
        for _ in range(generator.randrange(3)):
            tokens[generator.randrange(0, len(tokens), 2)] = generator.choice(
                invalid_tokens.split(" ")
            )
        return "".join(tokens)

    for format in ["text", "json"] * 30:
        report = check_reply_function(
            fuzz_reply, search_budget=0, scenario="softmax", format=format
        )
        assert str(report).startswith(report.as_json()["verdict"].upper())
        verdicts.add(report.verdict)
    assert verdicts >= {"pass", "fail", "error"}


def test_indented_json_is_found_in_debug_output():
    def compute_reply(text):
        return (
            "{starting}\n> "
            + json.dumps(json.loads(graph_net.compute_reply(text)), indent=2)
            + "\nbye"
        )

    assert check_reply_function(compute_reply, format="json")


@pytest.mark.parametrize(
    ("reply", "verdict"),
    [
        ('{"skip": true}', "inconclusive"),
        ('{"weights": [[true]]}', "error"),
        ('{"weights": 3}', "error"),
        ('{"weights": ' + "[" * 100_000, "error"),
    ],
    ids=["skip", "no number", "no list", "deeply nested"],
)
def test_json_without_weights_does_not_pass(reply, verdict):
    assert check_reply_function(lambda text: reply, format="json").verdict == verdict
