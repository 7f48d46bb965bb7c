"""Moved to `dashboard.programs`, which `porthole up` also uses."""

from dashboard.programs import COMPLETE, PACKAGES, program, user_cache

__all__ = ["COMPLETE", "PACKAGES", "program", "user_cache"]
