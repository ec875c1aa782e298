"""What holds for the program as a whole: help, exit statuses, signals, pipes and terminals."""

import os
import re
import shutil
import signal
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
import typer
from command_line import DEADLINE, PROGRAM, run, viewmatch
from photo_folder import save
from thumbnail_method import noise

from viewmatch.cli.app import app
from viewmatch.cli.output import print_json, print_table

COMMANDS = list(typer.main.get_group(app).commands)
posix = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's signals, terminals or file names")


@pytest.fixture(autouse=True)
def buffered_as_in_a_shell(monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)


def test_the_version_is_that_of_the_package():
    assert viewmatch("--version") == (0, f"viewmatch {version('viewmatch')}\n", "")


def test_no_command_is_a_wrong_call_that_shows_the_commands():
    outcome = viewmatch()
    assert outcome.status == 2
    assert all(command in outcome.out for command in COMMANDS)


@pytest.mark.parametrize("command", COMMANDS)
def test_each_help_has_an_example(command):
    outcome = viewmatch(command, "--help")
    assert outcome.status == 0
    assert f"viewmatch {command}" in outcome.out.partition("Examples:")[2]


@pytest.mark.parametrize("command", ["recognize", "watch", "evaluate", "heatmap"])
def test_the_options_of_the_papers_come_last_in_a_group_of_their_own(command):
    common, _, papers = viewmatch(command, "--help").out.partition("Options of the papers' methods")
    assert "--bins" in papers and "--bins" not in common
    assert "--force" in common
    assert set(re.findall(r"--[a-z-]+", papers)) <= {
        f"--{name}"
        for name in ("measure", "features", "channels", "filters", "bins", "normalization", "scales", "rotations")
    }


def test_the_reference_names_every_option_of_every_command():
    reference = (Path(__file__).parents[2] / "docs" / "commands.md").read_text()
    for name, command in typer.main.get_group(app).commands.items():
        assert f"## `{name}`" in reference
        flags = [flag for parameter in command.params for flag in parameter.opts if flag.startswith("--")]
        assert not [flag for flag in flags if not re.search(f"`{flag}[ `]", reference)], name


def test_help_and_looking_after_a_gallery_import_nothing_heavy(folder):
    calls = [["--help"], ["recognize", "--help"], ["list", "things.gallery"], ["forget", "things.gallery", "jar"]]
    script = f"""
import sys
from viewmatch.cli import main
assert not any(main(call) for call in {calls})
sys.exit(str({{"numba", "scipy", "av", "matplotlib", "fastapi", "distributed"}} & sys.modules.keys()))
"""
    assert run(sys.executable, "-c", script).err == "set()\n"


@pytest.mark.parametrize(
    ("call", "words"),
    [
        ("recognise things.gallery query.jpg", "recognize"),
        ("recognize things.gallery", "SOURCE"),
        ("recognize things.gallery query.jpg --colour", "--colour"),
        ("recognize things.gallery query.jpg --top 0", "--top"),
        ("recognize things.gallery query.jpg --jobs 5000", "jobs"),
        ("recognize things.gallery query.jpg --box 1,2,3", "left,top,width,height"),
        ("recognize things.gallery query.jpg --box 1,2,0,4", "above 0"),
        ("recognize things.gallery query.jpg --box 1,2,nan,4", "numbers"),
        ("recognize things.gallery query.jpg --min-confidence 90", "0 to 1"),
        ("recognize things.gallery query.jpg --min-confidence nan", "0 to 1"),
        ("recognize things.gallery query.jpg --method sift", "p-channels"),
        ("recognize things.gallery query.jpg --measure kl", "measure"),
        ("recognize things.gallery query.jpg --method p-channels --measure ssd", "kl"),
        ("recognize things.gallery query.jpg --method p-channels --bins 8", "bins"),
        ("recognize things.gallery query.jpg --method p-channels --channels 1.5", "whole numbers"),
        ("locate things.gallery query.jpg --jobs 2 --scheduler tcp://127.0.0.1:0", "--jobs"),
        ("teach things.gallery query.jpg --label mug --pose 30", "yaw=30"),
        ("teach things.gallery query.jpg --label mug --pose yaw=inf", "finite"),
        ("teach things.gallery query.jpg --label mug --pose yaw=1 --pose yaw=2", "twice"),
        ("teach things.gallery query.jpg --label mug --kind room", "scene"),
        ("teach things.gallery photos --label=", "empty"),
        ("forget things.gallery", "what to forget"),
        ("forget things.gallery --view mug", "whole number"),
    ],
)
def test_a_wrong_call_gets_one_line_and_status_2_and_changes_nothing(folder, call, words):
    before = Path("things.gallery").read_bytes()
    outcome = viewmatch(*call.split())
    (line,) = outcome.messages
    assert (outcome.status, outcome.out) == (2, "")
    assert words in line
    assert Path("things.gallery").read_bytes() == before


@pytest.mark.parametrize(
    "call", ["recognize query.jpg", "locate query.jpg", "list", "rename a b", "forget a", "export out"]
)
@pytest.mark.parametrize("gallery", ["missing.gallery", "query.jpg", "photos"])
def test_what_is_no_gallery_gets_one_line_and_status_1_and_is_left_alone(folder, call, gallery):
    before = {path: path.is_file() and path.read_bytes() for path in folder.iterdir()}
    command, *rest = call.split()
    outcome = viewmatch(command, gallery, *rest)
    (line,) = outcome.messages
    assert (outcome.status, outcome.out) == (1, "")
    assert gallery in line
    assert {path: path.is_file() and path.read_bytes() for path in folder.iterdir()} == before


def test_json_has_null_for_numbers_that_are_not_finite(capsys):
    print_json({"a": [float("nan"), 1.5], "b": {"c": float("-inf")}})
    assert capsys.readouterr().out == '{"a": [null, 1.5], "b": {"c": null}}\n'


def test_a_long_table_is_printed_before_its_last_row_is_known(capsys):
    def rows():
        yield from ([number, "杯"] for number in range(1500))
        assert len(capsys.readouterr().out.splitlines()) == 1501
        yield ["杯杯", "last"]

    print_table(["n", "label"], rows())
    assert capsys.readouterr().out == "杯杯  last\n"


@posix
def test_odd_file_names_stay_text_in_a_table_and_come_back_from_json(folder):
    names = [os.fsdecode(b"caf\xe9.jpg"), "[red]a\x1b[2J\n.jpg", "杯 :smile:.jpg"]
    for name in names:
        shutil.copy("query.jpg", name)
    table = run(
        *PROGRAM, "recognize", "things.gallery", *names, "[b]\x1b.jpg", env=os.environ | {"PYTHONIOENCODING": "ascii"}
    )
    sources = [line.split(".jpg")[0] for line in table.out.splitlines()[1:]]
    assert sources == [r"caf\xe9", r"[red]a\x1b[2J\n", r"\u676f :smile:"]
    assert table.messages == [r"error: [b]\x1b.jpg: there is no such file or folder"]
    outcome = viewmatch("recognize", "things.gallery", *names, "--json", "--explain", "why")
    assert [record["source"] for record in outcome.records] == names
    assert {path.name for path in Path("why").iterdir()} == set(names)


@posix
@pytest.mark.parametrize(
    ("redirection", "status", "err"), [(">/dev/full", 1, "error: No space left on device\n"), (">&-", 0, "")]
)
def test_an_output_that_is_full_or_closed_leaves_no_traceback(folder, redirection, status, err):
    assert run("sh", "-c", f'"$@" {redirection}', "sh", *PROGRAM, "list", "things.gallery") == (status, "", err)


def started(*arguments):
    """The program, once it has printed a line. A test runner in the background would pass on an ignored Ctrl-C."""
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    process = subprocess.Popen([*PROGRAM, *arguments], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    signal.signal(signal.SIGINT, handler)
    assert process.stdout.readline()
    return process


def ending(process):
    err = process.communicate(timeout=DEADLINE)[1]
    return process.returncode, [line for line in err.splitlines() if not line.startswith("Compiling")]


@posix
def test_ctrl_c_and_a_closed_pipe_end_a_job_without_a_word(folder):
    # More lines than a pipe holds, so the job cannot be over yet.
    call = ["recognize", "things.gallery", *["photos"] * 500, "--json"]
    with started(*call) as interrupted:
        interrupted.send_signal(signal.SIGINT)
        assert ending(interrupted) == (130, [])
    with started(*call) as unheard:
        unheard.stdout.close()
        assert ending(unheard) == (1, [])


@posix
def test_an_interrupted_teach_completes_when_run_again(folder):
    # The long name fills the pipe, which holds the job up long before its end.
    for seed in range(300):
        save(Path("many", *["x" * 250] * 8, f"{seed}.png"), noise(seed))
    with started("teach", "new.gallery", "many", "--label", "noise", "--json") as process:
        process.send_signal(signal.SIGINT)
        status, (message,) = ending(process)
    assert status == 130
    assert "again" in message
    kept = viewmatch("list", "new.gallery", "--json").records[0]["views"]
    assert 0 < kept < 300
    assert f"{kept} already there" in viewmatch("teach", "new.gallery", "many", "--label", "noise").out
    assert viewmatch("list", "new.gallery", "--json").records[0]["views"] == 300


@posix
def test_a_terminal_gets_the_progress_bar_while_the_results_go_to_the_pipe(folder):
    screen, terminal = os.openpty()
    call = [*PROGRAM, "recognize", "things.gallery", "photos", "--json"]
    with subprocess.Popen(call, stdout=subprocess.PIPE, stderr=terminal, env=os.environ | {"TERM": "xterm"}) as process:
        os.close(terminal)
        shown = b""
        with os.fdopen(screen, "rb", buffering=0) as file, pytest.raises(OSError, match="Input/output"):
            while True:  # Linux tells of a terminal's last writer leaving by an error.
                shown += file.read(4096)
        assert len(process.stdout.readlines()) == 9
    assert b"9/9" in shown
    assert b"source" not in shown
