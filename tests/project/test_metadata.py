"""What the package says of itself is true."""

import ast
import sys
import tomllib
from importlib.metadata import distribution, packages_distributions

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

import evenhand
from support.needs import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
SOURCE = ("evenhand", "flows", "tasks", "dashboards", "warehouse", "specs")


def names(requirements):
    return {canonicalize_name(Requirement(line).name) for line in requirements}


def imported_modules():
    for path in (path for folder in SOURCE for path in (ROOT / folder).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield node.module.partition(".")[0]


def test_every_package_that_is_imported_is_declared():
    extras, homes = PROJECT["optional-dependencies"], packages_distributions()
    declared = names([*PROJECT["dependencies"], *extras["local"], *extras["dask"]])
    modules = set(imported_modules()) - sys.stdlib_module_names - {"evenhand"}
    assert {"polars", "yaml"} < modules
    assert [name for name in modules if not names(homes.get(name, [name])) & declared] == []


def test_the_versions_of_python_are_those_that_every_dependency_allows():
    limits = [
        SpecifierSet(distribution(name).metadata.get("Requires-Python", ""))
        for name in names(PROJECT["dependencies"])
    ]
    versions = [f"3.{minor}" for minor in range(8, 30)]
    allowed = [version for version in versions if all(version in limit for limit in limits)]
    assert list(SpecifierSet(PROJECT["requires-python"]).filter(versions)) == allowed
    classified = [line.rpartition(" ")[2] for line in PROJECT["classifiers"]]
    assert [version for version in classified if version in versions] == allowed


def test_the_version_is_the_projects():
    assert evenhand.__version__ == PROJECT["version"]
