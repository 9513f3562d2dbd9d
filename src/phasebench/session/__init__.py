"""The application: typed options in, results out, and progress to a reporter.

Nothing here prints, parses a command line, or changes the state of the process.
"""
