"""A worker holds one cell, and answers requests until it is killed."""

import faulthandler
import os
import sys
from multiprocessing.connection import Connection
from typing import NoReturn

from .conversation import Conversation
from .heap import scatter
from .subject import WorkloadSubject


def serve(descriptor: int) -> NoReturn:
    faulthandler.enable()
    channel = Connection(descriptor)
    os.set_inheritable(channel.fileno(), False)
    # A workload that parses its command line must find nothing of ours there.
    del sys.argv[1:]
    conversation = Conversation(channel)
    cell, layout = conversation.start.cell, conversation.start.layout
    os.environ.update(conversation.start.whereabouts)
    _kept = scatter(layout) if layout else []
    if cell.is_test:
        from .existing.tests import serve_tests

        serve_tests(conversation)
    elif cell.is_existing:
        from .existing.asv import AsvSubject

        conversation.serve(AsvSubject().answer)
    elif not cell.backend.executes:
        from .planning import PlannedSubject

        conversation.serve(PlannedSubject().answer)
    else:
        subject = WorkloadSubject()
        conversation.serve(subject.answer, remedy=subject.remedy)
    raise SystemExit


def main() -> None:
    serve(int(sys.argv[1]))
