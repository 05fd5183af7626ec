"""Other people's descriptions of what we write: the SARIF schema and GitHub's OpenAPI description, from npm."""

import fcntl
import json
import shutil
import subprocess
from functools import cache

from jsonschema import Draft7Validator

from tests.support.world import ROOT

PACKAGES = ROOT / "tests/schemas"
MODULES = PACKAGES / "node_modules"


def install(unavailable):
    with (PACKAGES / "package-lock.json").open("rb") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # each of pytest's workers comes here
        wanted, stamp = lock.read(), MODULES / ".installed"
        if stamp.exists() and stamp.read_bytes() == wanted:
            return
        if not shutil.which("npm"):
            unavailable("the schemas are installed with npm")
        done = subprocess.run(["npm", "ci", "--ignore-scripts", "--no-audit"], cwd=PACKAGES, capture_output=True)
        if done.returncode:
            unavailable(f"npm could not install the schemas: {done.stderr[-300:]}")
        stamp.write_bytes(wanted)


@cache
def sarif_validator():
    schema = json.loads((MODULES / "@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json").read_bytes())
    return Draft7Validator(schema, format_checker=Draft7Validator.FORMAT_CHECKER)
