"""The ownership audit: pure checks, the worker that runs them, and who may see the results."""
