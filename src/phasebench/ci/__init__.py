"""The logic of the GitHub workflows: `python -m phasebench.ci continuous|paired|comment`.

Whatever a pull request's author wrote is read from files here, and never passes through a shell.
"""
