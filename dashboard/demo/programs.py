"""Servers and tools from conda-forge, fetched once into the user's cache."""

import asyncio
import fcntl
import os
import shutil
import sys
from pathlib import Path

from rattler import Gateway, VirtualPackage, install, solve

from dashboard.processes import CommandError

PACKAGES = {
    "kube-apiserver": ("kubernetes-server", "1.34.3"),
    "kube-controller-manager": ("kubernetes-server", "1.34.3"),
    "etcd": ("etcd", "3.4.16"),
    "redis-server": ("redis-server", "8.8.0"),
    "postgres": ("postgresql", "18.6"),
    "kubectl": ("kubernetes-client", "1.34.3"),
    "helm": ("kubernetes-helm", "4.2.0"),
    "docker-compose": ("docker-compose", "5.5.1"),
}

# Packaged as a dependency of the API server, which never runs it.
UNUSED = {"kubernetes-node"}


def user_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "porthole"


def program(name: str, cache: Path | None = None) -> Path:
    """The path of a program, downloading it on first use."""
    package, version = PACKAGES[name]
    cache = cache or user_cache()
    prefix = cache / f"{package}-{version}"
    complete = prefix / ".complete"
    if not complete.exists():
        cache.mkdir(parents=True, exist_ok=True)
        with (cache / f"{package}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not complete.exists():
                shutil.rmtree(prefix, ignore_errors=True)
                try:
                    asyncio.run(_install(package, version, prefix))
                except Exception as error:  # rattler's errors share no base class
                    cause = " ".join(str(error).split())
                    raise CommandError(
                        f"Cannot download {package} from conda-forge: {cause}"
                    ) from error
                complete.touch()
    return prefix / "bin" / name


async def _install(package: str, version: str, prefix: Path) -> None:
    print(f"Fetching {package} {version} from conda-forge", end=" ", file=sys.stderr, flush=True)
    try:
        solved = await solve(
            ["conda-forge"],
            [f"{package}=={version}"],
            gateway=Gateway(cache_dir=prefix.parent / "index"),
            virtual_packages=VirtualPackage.detect(),
        )
        records = [record for record in solved if record.name.normalized not in UNUSED]
        print(f"({sum(r.size or 0 for r in records) / 1e6:.0f} MB)", end="", file=sys.stderr)
    finally:
        print(file=sys.stderr, flush=True)
    await install(records, prefix, prefix.parent / "packages", show_progress=sys.stderr.isatty())
