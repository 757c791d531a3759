"""Everything that one command sees of the file system, as a list of mounts."""

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from threading import Event

from runner.core import paths
from runner.core.errors import UsageError
from runner.core.spec import Origin
from runner.sandbox import node
from runner.sandbox.folders import secrets_among_packages, stamp
from runner.sandbox.host import Host, survey
from runner.sandbox.installs import USER_PREFIX, installed
from runner.sandbox.mounts import Mount
from runner.sandbox.toolchains import cargo_home, go_modules


class Layout:
    def __init__(self, origin: Origin, copy: Path, scratch: Path, named: Sequence[str], installs: Path | None) -> None:
        self.root = Path(origin.root)
        self.cwd = self.root / origin.subdir
        self.copy = copy
        self._origin = origin
        self._blank = scratch / "blank"
        self._named = [Path(os.path.normpath(self.cwd / Path(name).expanduser())) for name in named]
        self._installs = installs

    @cached_property
    def host(self) -> Host:
        return survey(self._origin)

    @cached_property
    def _versions(self) -> dict[Path, str]:
        return {path: stamp(path) for path in (*self.host.environments, *self.host.generated)}

    def in_copy(self, path: Path) -> Path:
        return self.copy / path.relative_to(self.root)

    def on_host(self, path: Path) -> Path:
        """The file that a command finds at `path`."""
        for target, source in self.environments().items():
            if path.is_relative_to(target):
                return source / path.relative_to(target)
        from_host = any(path.is_relative_to(folder) for folder in (*self.host.read_only, *self._named))
        return self.in_copy(path) if path.is_relative_to(self.root) and not from_host else path

    def environments(self) -> dict[Path, Path]:
        """Where each environment is mounted, and the folder that is: the task's own, or else the user's."""
        return {path: path for path in self.host.environments} | installed(self._installs)

    def installable(self) -> dict[Path, Path | None]:
        """What an install could write to: the user's environments, and those (None) that it might create."""
        cargo = [cargo_home() / "registry", cargo_home() / "git"]
        wanted: dict[Path, Path | None] = {USER_PREFIX: None}
        for folder in dict.fromkeys((self.root, self.cwd)):
            made_for = {
                "package.json": [folder / "node_modules"],
                "pyproject.toml": [folder / ".venv"],
                "requirements.txt": [folder / ".venv"],
                "Cargo.toml": cargo,
                "go.mod": [go_modules()],
            }
            for manifest, targets in made_for.items():
                if self.in_copy(folder / manifest).exists():
                    wanted |= {target: None for target in targets if not self._is_tracked(target)}
        # The package caches can be large: copy one only for a project in its language.
        caches = (*cargo, go_modules())
        return wanted | {path: path for path in self.host.environments if path in wanted or path not in caches}

    def _is_tracked(self, path: Path) -> bool:
        return path.is_relative_to(self.root) and any(self.in_copy(path).glob("*"))

    def mounts(self, *, read_only: bool, installing: bool, stop: Event) -> list[Mount]:
        """Where two have the same target, the later one counts."""
        self._blank.touch()
        private = {Path("/tmp"), Path("/var/tmp"), Path.home(), *self.host.hidden} - {Path("/")}
        private.update(path for path in self.host.outputs if not path.is_relative_to(self.cwd))
        mounts = [Mount(path) for path in private]
        mounts += [Mount(path, path) for path in self.host.read_only if path.exists()]
        mounts += [Mount(self.root, self.copy), Mount(self.cwd, self.in_copy(self.cwd), writable=not read_only)]
        for target, source in self.environments().items():
            mounts += self._environment_mounts(target, source, installing, stop)
        mounts += [Mount(path, self._blank) for path in self._secrets()]
        return self._with_named(mounts)

    def _environment_mounts(self, target: Path, source: Path, installing: bool, stop: Event) -> list[Mount]:
        is_users = source == target
        if installing and not is_users:
            return [Mount(target, source, writable=True)]
        if target.name != "node_modules":
            return [Mount(target, source)]
        if is_users:
            source = node.mirror(target, self._versions[target], stop)
        return [Mount(target, source), *node.cache_mounts(target, source)]

    def _secrets(self) -> list[Path]:
        """A snapshot holds no secret files, so only what comes from the host has any."""
        own = installed(self._installs)
        among_packages = [
            folder / file
            for folder, version in self._versions.items()
            if folder not in own and not folder.is_relative_to(cargo_home()) and folder != go_modules()
            for file in secrets_among_packages(folder, version)
        ]
        return [file for file in (*among_packages, *self.host.secrets) if file.exists()]

    def _with_named(self, mounts: list[Mount]) -> list[Mount]:
        """Add the task's `mounts`, which are seen whole, secret files too, but never show runner's own state."""
        for path in self._named:
            if not path.exists():
                raise UsageError(f"The task's `mounts` names {path}, which does not exist. Create it or take it out.")
            inside = [mount for mount in mounts if mount.target.is_relative_to(path)]
            seen = {mount for mount in inside if mount.source in (mount.target, self._blank)}
            # The user's own files go through the new mount; a folder that it lacks has no place to be mounted on.
            placeless = {mount for mount in inside if not mount.target.exists()}
            if path != self.root and path != self.cwd:
                mounts = [mount for mount in mounts if mount not in seen | placeless] + [Mount(path, path)]
            state = paths.home()
            if state.exists() and state.is_relative_to(path.resolve()):
                mounts.append(Mount(path / state.relative_to(path.resolve())))
        return mounts

    def stamps(self) -> list[tuple[Path, str]]:
        paths = (*self.host.environments, *self.host.read_only, *self.host.search_path, *self._named)
        return [(path, stamp(path)) for path in paths]
