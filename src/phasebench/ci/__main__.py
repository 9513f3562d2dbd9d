import argparse
import sys

from ..errors import UserError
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
try:
    sys.exit(STEPS[parser.parse_args().step]())
except UserError as error:
    print(f"phasebench: {error}", file=sys.stderr)
    sys.exit(2)
