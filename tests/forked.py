"""Run the command in a fork of a process that has imported medner and read its word lists, which is over half of
what a short command costs. Only that process imports this module."""

import os
import sys

import medner
from medner.cli import main

medner.load(model="none")("Neumonía. Toma enalapril.")


def command(arguments, folder, environment, streams):
    """`streams` are the files of its standard input, output and error."""
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    for number, path in enumerate(streams):
        os.dup2(os.open(path, os.O_RDWR | os.O_APPEND), number)
    sys.argv = ["medner", *arguments]
    with open(0, encoding="utf-8") as sys.stdin:
        main()
