"""Moved to `dashboard.download`."""

from dashboard.download import UNUSED, download

__all__ = ["UNUSED", "download"]
