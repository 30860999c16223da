"""Parses the command line, and turns errors into messages and exit codes."""

import argparse
import errno
import io
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from typing import NoReturn, TextIO

import blindplay
from blindplay.protocols.errors import BlindplayError, InputError, unknown

COMMANDS = ("run", "compare", "tune", "search", "sweep", "report", "reproduce", "list", "game", "exact", "check")


class Parser(argparse.ArgumentParser):
    def print_help(self, file: object = None) -> None:
        print(self.format_help(), end="")  # argparse would ignore a failure to write

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see `{self.prog} --help`)")


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser = Parser(prog="blindplay", description=blindplay.__doc__, allow_abbrev=False)
    parser.add_argument("--version", action="store_true", help="show the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for name in COMMANDS:
        module = import_module(f"blindplay.cli.{name}")
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__, allow_abbrev=False)
        module.add_arguments(command)
        command.set_defaults(execute=module.execute)
    if arguments and not arguments[0].startswith("-"):
        if arguments[0] not in COMMANDS:
            raise unknown("command", arguments[0], COMMANDS)
        # Ahead of argparse, which would rather complain that the option that was meant is missing.
        valid = [option for option in commands.choices[arguments[0]]._option_string_actions if option[:2] == "--"]
        for option in (argument.partition("=")[0] for argument in arguments):
            if option.startswith("--") and option not in ("--", *valid):
                raise _misplaced(option, arguments) or unknown("option", option, valid)
    args = parser.parse_args(arguments)
    if args.version:
        from importlib.metadata import version

        print("blindplay", version("blindplay"))
        parser.exit()
    if "execute" not in args:
        parser.print_help()
        parser.exit()
    return args


def _misplaced(option: str, arguments: Sequence[str]) -> InputError | None:
    """The error for an option such as --n, which is a setting of a game or of a rule."""
    from blindplay.analysis.catalog import catalog

    key, listing = option[2:].replace("-", "_"), catalog()
    words = [part for word in arguments for part in word.split("=", word.startswith("--"))]
    value = next((word for word in words[words.index(option) + 1 :][:1] if word[:2] != "--"), "VALUE")
    owners = {name: "game" for name, game in listing["games"].items() if key in game["options"]}
    owners |= {name: "rule" for name, rule in listing["rules"].items() if key in rule["parameters"]}
    for spec in [*words, *sorted(owners, key=lambda name: name != "dispersion")]:  # rather one that the user has named
        name, colon, _ = spec.partition(":")
        if name in owners and (spec in words or arguments[0] != "sweep"):
            example = f"{spec}{',' if colon else ':'}{key}={value}"
            return InputError(f"{key} is a setting of the {owners[name]}, and goes after its name, as in {example}")
    return None


def main(arguments: Sequence[str] | None = None) -> int:
    """Exits with 2 for bad input, 1 for a failure during play, and 130 after Ctrl-C."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    try:
        try:
            return _execute(parse(sys.argv[1:] if arguments is None else arguments))
        finally:
            print(end="", flush=True)  # here, where a full disk can still be reported
    except BlindplayError as error:
        return _fail(str(error), 2 if isinstance(error, InputError) else 1)
    except KeyboardInterrupt as error:
        return _fail(" ".join(map(str, ["interrupted", *error.args])), 130)
    except OSError as error:
        _settle(sys.stdout)
        if isinstance(error, BrokenPipeError):  # as in `blindplay list | head`
            return 141
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        return _fail(f"cannot write {error.filename or 'the output'}: {error.strerror}", 1)


def _execute(args: argparse.Namespace) -> int:
    try:
        return args.execute(args)
    except SystemExit as error:  # no command exits by itself, and a status of 0 would pass for a finished run
        if isinstance(error.__context__, BrokenPipeError):  # rich's way out
            raise error.__context__ from None
        from blindplay.protocols.kinds import place

        raise BlindplayError(f"your code{place(error)} called sys.exit({error.code!r}) before the end") from None


def _fail(message: str, status: int) -> int:
    from blindplay.cli.text import plain

    with suppress(OSError):
        print("blindplay:", "\n".join(plain(line).plain for line in message.split("\n")), file=sys.stderr)
    _settle(sys.stderr)
    return status


def _settle(stream: TextIO) -> None:
    """Drop what a stream cannot take, since Python would try it again on its way out, and print a traceback."""
    try:
        stream.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
