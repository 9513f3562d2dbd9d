import sys

from ..cli.process import exit_code_of
from ..errors import UserError
from . import check, comment, continuous, deploy, history

STEPS = {
    "check": check.check,
    "install": check.install,
    "merge": check.merge,
    "post": comment.post,
    "asv": continuous.continuous,
    "measure": history.measure,
    "save": history.save,
    "site": history.site,
    "deploy": deploy.deploy,
}


def run_step(name: str) -> int:
    if name not in STEPS:
        raise UserError(f"There is no step {name!r}. Run `phasebench init` for new workflows.")
    return STEPS[name]()


sys.exit(exit_code_of(lambda: run_step(" ".join(sys.argv[1:]))))
