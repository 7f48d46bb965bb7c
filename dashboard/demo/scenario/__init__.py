"""The demo's world: its people, what is in its cluster, and what happens there."""

from dashboard.demo.scenario.people import PEOPLE

__all__ = ["PEOPLE"]
