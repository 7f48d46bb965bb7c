"""The demo's world: its people, what is in its cluster, and what happens there."""

from dashboard.demo.scenario.driver import drive
from dashboard.demo.scenario.gpu_use import Machines
from dashboard.demo.scenario.people import PEOPLE
from dashboard.demo.scenario.seeding import populate
from dashboard.demo.scenario.settings import environment

__all__ = ["PEOPLE", "Machines", "drive", "environment", "populate"]
