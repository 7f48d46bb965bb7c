from tests.support.servers import Postgres, Redis

__all__ = ["Postgres", "Redis"]
