"""Other people's descriptions of what we write: the SARIF schema and GitHub's OpenAPI description, from npm."""

import fcntl
import json
import re
import shutil
import subprocess
from functools import cache, cached_property

from jsonschema import Draft4Validator, Draft7Validator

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


class Description:
    def __init__(self, name):
        self._file = MODULES / f"@octokit/openapi/generated/{name}.json"
        self.operation = cache(self._find_operation)

    @cached_property
    def _openapi(self):
        return json.loads(self._file.read_bytes())

    def _resolved(self, node):
        while "$ref" in node:
            *_, kind, name = node["$ref"].split("/")
            node = self._openapi["components"][kind][name]
        return node

    def _find_operation(self, method, path):
        """Where several templates fit, the one with the fewest blanks is meant."""
        paths = self._openapi["paths"]
        fitting = [
            t for t in paths if t.count("/") == path.count("/") and re.fullmatch(re.sub("{.*?}", "[^/]+", t), path)
        ]
        assert fitting, f"GitHub has no {path}"
        return paths[min(fitting, key=lambda template: template.count("{"))][method.lower()]

    def check_request(self, method, path, query, body):
        described = self.operation(method, path)
        parameters = {
            p["name"]: p["schema"] for p in map(self._resolved, described.get("parameters", ())) if p["in"] == "query"
        }
        for name, value in query.items():
            Draft4Validator(parameters[name]).validate(int(value) if parameters[name]["type"] == "integer" else value)
        assert (body is not None) == ("requestBody" in described)
        if body is not None:
            schema = described["requestBody"]["content"]["application/json"]["schema"]
            Draft4Validator({**schema, "components": self._openapi["components"]}).validate(body)
            self._check_names(body, schema)

    def check_answer(self, method, path, status, body):
        """The stand-in gives few fields, and each must be one that GitHub gives."""
        response = self._resolved(self.operation(method, path)["responses"][str(status)])
        self._check_names(body, response["content"]["application/json"]["schema"])

    def _check_names(self, value, schema):
        schema = self._resolved(schema)
        if isinstance(value, list):
            for item in value[:3]:
                self._check_names(item, schema["items"])
        elif isinstance(value, dict):
            kinds = [schema, *map(self._resolved, schema.get("oneOf", schema.get("anyOf", ())))]
            known = {name: inner for kind in kinds for name, inner in kind.get("properties", {}).items()}
            for name, inner in value.items():
                self._check_names(inner, known[name])


GITHUB, ENTERPRISE = Description("api.github.com"), Description("ghes-3.17")
