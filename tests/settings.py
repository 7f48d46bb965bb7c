"""The product's settings for this process. Servers at these addresses start on first use."""

import atexit
import os
import shutil
import socket
import tempfile
from pathlib import Path

TEST_FOLDER = Path(tempfile.mkdtemp(prefix="porthole-test-"))
atexit.register(shutil.rmtree, TEST_FOLDER, ignore_errors=True)
TEST_DATABASE = os.environ.get("PORTHOLE_TEST_DATABASE", "sqlite")

for name in [name for name in os.environ if name.startswith("PORTHOLE_")]:
    if name != "PORTHOLE_TEST_DATABASE":
        del os.environ[name]
for name in ("DATABASE_URL", "REDIS_URL"):
    os.environ.pop(name, None)
os.environ["KUBECONFIG"] = str(TEST_FOLDER / "none-yet")
os.environ["PORTHOLE_DATA_DIR"] = str(TEST_FOLDER)
if TEST_DATABASE == "postgresql":
    with socket.create_server(("127.0.0.1", 0)) as unused:
        TEST_POSTGRES_PORT = unused.getsockname()[1]
    os.environ["DATABASE_URL"] = f"postgres://porthole@127.0.0.1:{TEST_POSTGRES_PORT}/postgres"

from dashboard.settings import *  # noqa: E402, F403
from dashboard.settings import DATABASES  # noqa: E402

# Processes that tests start get their settings from the test.
del os.environ["PORTHOLE_DATA_DIR"]
os.environ.pop("DATABASE_URL", None)

if TEST_DATABASE == "sqlite":
    DATABASES["default"]["TEST"] = {"NAME": str(TEST_FOLDER / "test.sqlite3")}
