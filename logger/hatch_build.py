"""The light package's metadata, taken from the full package's so that no range is written twice."""

import tomllib
from pathlib import Path
from typing import Any

from hatchling.metadata.plugin.interface import MetadataHookInterface
from packaging.requirements import Requirement


class FromTheFullPackage(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        text = (Path(self.root).parent / "pyproject.toml").read_text(encoding="utf-8")
        full = tomllib.loads(text)["project"]
        ranges = {Requirement(line).name: line for line in full["dependencies"]}
        metadata |= {key: full[key] for key in ("description", "license", "requires-python")}
        # Under the same version, pip would take either package for the other and skip it.
        metadata["version"] = f"{full['version']}+logger"
        in_range = [ranges[name] for name in self.config["in-range"]]
        metadata["dependencies"] = in_range + self.config["any-version"]
        # biasline.domain.requirements reads the supported ranges from here.
        metadata["optional-dependencies"] = {"full": full["dependencies"]}
