"""Checks before a role starts. Each failure is one line that names what to change."""

import socket

from django.conf import settings
from django.db import Error, connection
from django.db.migrations.executor import MigrationExecutor
from redis import Redis, RedisError

from dashboard.processes import CommandError
from tenants.kube.client import Client
from tenants.kube.deadline import Deadline
from tenants.kube.errors import ClusterError


def require_free_port(bind: str, port: int, option: str = "--port") -> None:
    family = socket.AF_INET6 if ":" in bind else socket.AF_INET
    try:
        socket.create_server((bind, port), family=family).close()
    except OSError as error:
        cause = str(error.strerror).partition(" (while")[0]
        raise CommandError(
            f"Cannot listen on {bind} port {port}: {cause}. Change {option} or --bind."
        ) from error


def require_database() -> None:
    try:
        connection.introspection.table_names()
    except Error as error:
        cause = str(error).partition("\n")[0]
        raise CommandError(f"The database (DATABASE_URL) cannot be used: {cause}") from error


def require_migrated() -> None:
    require_database()
    executor = MigrationExecutor(connection)
    pending = executor.migration_plan(executor.loader.graph.leaf_nodes())
    connection.close()  # a forked process must not inherit it
    if pending:
        raise CommandError("The database is not up to date. Run `porthole migrate` first.")


def require_redis() -> None:
    try:
        with Redis.from_url(
            settings.REDIS_URL, socket_timeout=5, socket_connect_timeout=5
        ) as redis:
            redis.ping()
    except (RedisError, ValueError) as error:
        raise CommandError(f"Redis (REDIS_URL) cannot be used: {error}") from error


def require_answer(client: Client) -> None:
    try:
        client.get("/api", Deadline(15))
    except ClusterError as error:
        raise CommandError(f"KUBECONFIG leads to {client.host}. {error}") from error
