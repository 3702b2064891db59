"""The build's one step of its own: translate a Cython module under the package's chosen name.

    cythonize.py list CORE PATTERN
    cythonize.py translate PACKAGE CORE MODULE OUTPUT STAGE [Cython's arguments]

Cython turns a relative `cimport` into an absolute import, and takes the name from where the source
lies. A vendored copy has another name, so the sources are first copied to a folder of that name.
"""

import shutil
import subprocess
import sys
from pathlib import Path


def list_files(core: Path, pattern: str) -> None:
    for source in sorted(core.rglob(pattern)):
        print(source.relative_to(core).as_posix())


def translate(
    package: str, core: Path, module: str, output: Path, stage: Path, arguments: list[str]
) -> None:
    staged = Path(*package.split("."), core.name)
    shutil.rmtree(stage, ignore_errors=True)
    for source in [*core.rglob("*.pxd"), core / module]:
        copy = staged / source.relative_to(core)
        (stage / copy.parent).mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, stage / copy)
        for folder in copy.parents[:-1]:
            (stage / folder / "__init__.py").touch()
    source = staged / module
    command = [sys.executable, "-m", "cython", "--depfile", *arguments, source, "-o", output]
    if status := subprocess.run(command, cwd=stage, check=False).returncode:
        sys.exit(status)
    _write_dependencies(output, stage / staged, core, stage)


def _write_dependencies(output: Path, staged: Path, core: Path, stage: Path) -> None:
    """Cython has listed the copies that it read. The build must watch their originals."""
    listing = Path(f"{output}.dep")
    read = [stage / line.strip(" \\") for line in listing.read_text().splitlines()[1:]]
    originals = [core / own.relative_to(staged) for own in read if own.is_relative_to(staged)]
    paths = [
        own.as_posix().replace(" ", "\\ ") for own in [output.relative_to(Path.cwd()), *originals]
    ]
    listing.write_text(f"{paths[0]}: {' '.join(paths[1:])}\n")


if __name__ == "__main__":
    if sys.argv[1] == "list":
        list_files(Path(sys.argv[2]), sys.argv[3])
    else:
        package, core, module, output, stage, *arguments = sys.argv[2:]
        translate(
            package,
            Path(core).resolve(),
            module,
            Path(output).resolve(),
            Path(stage).resolve(),
            arguments,
        )
