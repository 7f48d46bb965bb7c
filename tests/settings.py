"""The product's settings for this process. Servers at these addresses start on first use."""

import atexit
import os
import shutil
import sys
import tempfile
from pathlib import Path

# Container images often turn bytecode off. Each process that a test starts would then spend a
# second compiling Porthole again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False

# The API server and etcd then spend less of their short lives collecting garbage.
os.environ.setdefault("GOGC", "300")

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
os.environ["PORTHOLE_APPWRAPPER_WEBHOOK"] = "true"  # most tests have no API server to ask
if TEST_DATABASE == "postgresql":
    # conftest.py fills in the port when it starts the server.
    os.environ["DATABASE_URL"] = "postgres://porthole@127.0.0.1:1/postgres"

from dashboard.settings import *  # noqa: E402, F403

# Processes that tests start get their settings from the test.
del os.environ["PORTHOLE_DATA_DIR"], os.environ["PORTHOLE_APPWRAPPER_WEBHOOK"]
os.environ.pop("DATABASE_URL", None)
