"""A flag means the same on every command."""

import pytest
import typer

from bayesdial.cli.app import app

COMMANDS = typer.main.get_command(app).commands


def uses_of(flag):
    return [p for command in COMMANDS.values() for p in command.params if flag in p.opts]


@pytest.mark.parametrize(
    "flag",
    [
        "--seed",
        "--jobs",
        "--report",
        "--groups",
        "--angle",
        "--scheduler",
        "--sheet",
        "--encoding",
        "--format",
    ],
)
def test_a_shared_flag_has_one_wording_and_default(flag):
    assert len({(p.help, p.default, p.metavar) for p in uses_of(flag)}) == 1


def test_every_output_has_the_short_flag_and_says_what_it_is():
    assert {(*p.opts, p.metavar) for p in uses_of("--output")} == {
        ("--output", "-o", "FILE"),
        ("--output", "-o", "FOLDER"),
    }


@pytest.mark.parametrize("command", ["predict", "explain", "arc-strength"])
def test_an_unwritable_format_is_refused_before_the_work(cli, tmp_path, command):
    outcome = cli(command, tmp_path / "absent.json", tmp_path / "absent.csv", "-o", tmp_path / "out.ods")
    assert outcome.status == 2 and "out.ods" in outcome.err
