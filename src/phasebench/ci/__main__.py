import argparse
import sys

from ..cli.process import exit_code_of
from . import comment, deploy, history, jobs

STEPS = {
    "continuous": jobs.continuous,
    "paired": jobs.paired,
    "comment": comment.post,
    "measure": history.measure,
    "save": history.save,
    "site": history.site,
    "deploy": deploy.deploy,
}

parser = argparse.ArgumentParser(prog="python -m phasebench.ci")
parser.add_argument("step", choices=STEPS)
sys.exit(exit_code_of(STEPS[parser.parse_args().step]))
