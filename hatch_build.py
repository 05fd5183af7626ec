"""Puts the compiled templates into the wheel. An editable install has none, so that an edit shows at once."""

import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class CompiledTemplates(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._folder = Path(tempfile.mkdtemp())
        if version != "editable":
            sys.path.insert(0, self.root)
            from git_debate.reports.templates import compile_into

            compiled = compile_into(self._folder)
            build_data["force_include"][str(compiled)] = f"git_debate/{compiled.relative_to(self._folder)}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        shutil.rmtree(self._folder)
