"""Run a study, or resume it."""

import argparse

from blindplay.protocols.specs import parse_value


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("study", metavar="STUDY.toml", help="games, rules and settings; every list is an axis")
    add("--out", required=True, metavar="DIR", help="where to store it; the same command again resumes")
    add("--workers", type=parse_value, metavar="N", help="cores to use; default all")
    add("--address", metavar="ADDR", help="join this Ray cluster")


def execute(args: argparse.Namespace) -> int:
    from rich.console import Console

    from blindplay.cli.study_view import StudyLive, study_table
    from blindplay.studies.sweep import StudyError, sweep

    try:
        study = sweep(args.study, args.out, workers=args.workers, address=args.address, watch=StudyLive())
    except StudyError as error:
        Console().print(study_table(error.study))
        raise
    Console().print(study_table(study))
    return 0
