"""The public Python API: every action that a user can take, one subject a file.

The quick commands load this package too, so each method imports its own heavy libraries.
"""
