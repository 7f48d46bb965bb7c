"""Gives the demo two months of history. Run it with Porthole's settings, after the first sync."""

import os

import django

if __name__ == "__main__":
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "dashboard.settings")
    django.setup()
    from dashboard.demo.scenario.replay import replay_history

    replay_history()
