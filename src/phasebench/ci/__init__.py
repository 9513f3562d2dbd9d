"""The logic of the GitHub workflows: `python -m phasebench.ci STEP`.

Whatever a pull request's author wrote is read from files here, and never passes through a shell.
"""
