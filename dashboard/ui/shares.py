"""Keeps one kind of work, and one person, from taking all of a web process's threads."""

from math import inf
from threading import RLock


class Shares:
    """Counts who is doing the work in this process. Nobody waits: a waiter would hold a thread."""

    def __init__(self, *, per_person: int, total: int) -> None:
        self.per_person, self.total = per_person, total
        self._holders: list[str] = []
        self._guard = RLock()  # the garbage collector may give a share back at any point

    def held_by(self, username: str) -> int:
        return self._holders.count(username)

    def take(self, username: str, behind: float = inf) -> bool:
        """Also fails if more than `behind` others are at work."""
        with self._guard:
            free = len(self._holders) < min(self.total, behind + 1)
            free = free and self.held_by(username) < self.per_person
            if free:
                self._holders.append(username)
            return free

    def give_back(self, username: str) -> None:
        with self._guard:
            self._holders.remove(username)
