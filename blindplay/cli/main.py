"""Parses the command line, and turns errors into messages and exit codes."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

import blindplay
from blindplay.protocols.errors import BlindplayError, InputError, unknown

COMMANDS = ("run", "sweep", "report", "reproduce", "list", "game", "exact", "check")


class Parser(argparse.ArgumentParser):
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
                raise unknown("option", option, valid)
    args = parser.parse_args(arguments)
    if args.version:
        from importlib.metadata import version

        print("blindplay", version("blindplay"))
        parser.exit()
    if "execute" not in args:
        parser.print_help()
        parser.exit()
    return args


def main(arguments: Sequence[str] | None = None) -> int:
    """Exits with 2 for bad input, 1 for a failure during play, and 130 after Ctrl-C."""
    try:
        args = parse(sys.argv[1:] if arguments is None else arguments)
        return args.execute(args)
    except BlindplayError as error:
        from blindplay.cli.text import plain

        print("blindplay:", "\n".join(plain(line).plain for line in str(error).split("\n")), file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt as error:
        print("blindplay: interrupted", *error.args, file=sys.stderr)
        return 130
    except BrokenPipeError:  # as in `blindplay list | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
