"""Copies into a bundle the licence texts and notices of the conda packages that its files came from.

usage: licences.py DESTINATION < PATHS

Each line of input is the path of a file in a conda environment. The texts of its package go into a folder with the
package's name. A package that has no text is an error, so that a new dependency cannot ship without one.
"""
import functools
import json
import shutil
import sys
from pathlib import Path
from typing import Any

Package = dict[str, Any]

# Packages whose own texts are missing or incomplete, and where the rest is: another package, or an installed file.
TEXTS_ELSEWHERE = {
    "libfreetype6": "freetype",
    "libuuid": "include/uuid/uuid.h",
    "pcre2": "share/doc/pcre2/LICENCE.md",
}
# SQLite is in the public domain, and the Boost licence asks for no notice in compiled code.
NEEDS_NO_TEXT = {"libsqlite", "utfcpp"}


@functools.cache
def packages_in(environment: Path) -> dict[str, Package]:
    records = (json.loads(record.read_text()) for record in (environment / "conda-meta").glob("*.json"))
    return {record["name"]: record for record in records}


def environment_of(file: Path) -> Path:
    return next(folder for folder in file.parents if (folder / "conda-meta").is_dir())


def owner_of(file: Path) -> Package:
    environment = environment_of(file)
    name = str(file.relative_to(environment))
    return next(package for package in packages_in(environment).values() if name in package["files"])


def texts_of(package: Package, environment: Path) -> list[Path]:
    unpacked = Path(package["extracted_package_dir"])
    if not unpacked.is_dir():
        sys.exit(f"{unpacked} is no longer in the package cache. Remove {environment} to have it installed again.")
    texts = [text for text in (unpacked / "info/licenses").rglob("*") if text.is_file()]
    texts += [environment / name for name in package["files"] if name.startswith("share/licenses/")]
    if elsewhere := TEXTS_ELSEWHERE.get(package["name"]):
        other = packages_in(environment).get(elsewhere)
        texts += texts_of(other, environment) if other else [environment / elsewhere]
    return texts


def gpl3_text(environments: set[Path]) -> Path:
    """LGPL-3 and GCC's runtime exception both add to the GPL, but their packages do not hold its text."""
    return next(text for environment in environments for package in packages_in(environment).values()
                if package["name"].startswith("binutils_impl")
                for text in texts_of(package, environment) if text.name == "COPYING3")


def main() -> None:
    destination = Path(sys.argv[1])
    files = [Path(line).resolve() for line in sys.stdin.read().splitlines()]
    for file in files:
        package = owner_of(file)
        texts = texts_of(package, environment_of(file))
        if not texts and package["name"] not in NEEDS_NO_TEXT:
            sys.exit(f"The package {package['name']} has no licence text. Name its place in {sys.argv[0]}.")
        for text in texts:
            (destination / package["name"]).mkdir(parents=True, exist_ok=True)
            shutil.copyfile(text, destination / package["name"] / text.name)
    shutil.copyfile(gpl3_text({environment_of(file) for file in files}), destination / "GPL-3.0.txt")


if __name__ == "__main__":
    main()
