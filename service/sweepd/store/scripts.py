"""The stored scripts: each version's files as a zip named by its content, and a list of them."""

import hashlib
import io
import json
import re
import shlex
import shutil
import threading
import zipfile
from contextlib import suppress
from pathlib import Path, PurePosixPath

from packaging.requirements import InvalidRequirement, Requirement
from pydantic import TypeAdapter, ValidationError

from sweepd import limits
from sweepd.config.home import write_whole
from sweepd.errors import Conflict, Invalid, NotFound, TooLarge
from sweepd.records import now
from sweepd.records.script import Script
from sweepd.spec import AUTO
from sweepd.store.script_arguments import declared_arguments
from sweepd_spaces import catalog
from sweepd_spaces.strict import unknown

NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")
PARAMETER = re.compile(r"[A-Za-z][A-Za-z0-9._-]{0,63}")
MAIN_FILES = ("train.py", "main.py")
NOT_ALLOWED = "this server stores and runs no script; start it with --allow-code"
_VERSIONS = TypeAdapter(list[Script])


class ScriptStore:
    def __init__(self, root: Path, allowed: bool = False) -> None:
        """`allowed` says that the operator lets this server store and run code."""
        self._root, self.allowed = root, allowed
        self._writing = threading.Lock()

    def names(self) -> list[str]:
        return sorted(path.parent.name for path in self._root.glob("*/versions.json"))

    def latest(self) -> list[Script]:
        found = []
        for name in self.names():
            with suppress(Conflict, NotFound):
                found.append(self.get(name))
        return found

    def holds(self, name: str) -> bool:
        bare = name.partition("@")[0]
        return bool(NAME.fullmatch(bare)) and self._index(bare).exists()

    def get(self, name: str) -> Script:
        """`NAME` is its latest version, and `NAME@VERSION` that one."""
        bare, _, version = name.partition("@")
        every = {script.version: script for script in self.versions(bare)}
        if version and version not in every:
            raise NotFound(unknown(f"version of {bare}", version, every))
        return every[version or next(reversed(every))]

    def versions(self, name: str) -> list[Script]:
        if "@" in name or not self.holds(name):
            raise NotFound(unknown("script", name, self.names()))
        try:
            return _VERSIONS.validate_json(self._index(name).read_bytes())
        except ValidationError:
            raise Conflict(f"the script {name!r} is damaged; delete it, and add it again") from None

    def content(self, script: Script) -> bytes:
        with suppress(FileNotFoundError):
            content = (self._root / script.name / f"{script.version}.zip").read_bytes()
            if zipfile.is_zipfile(io.BytesIO(content)):
                return content
        raise Conflict(f"the files of the script {script.name!r} are damaged; add it again")

    def add(
        self,
        name: str,
        content: bytes,
        user: str,
        command: str | None = None,
        packages: list[str] | None = None,
        seed_parameter: str | None = None,
    ) -> Script:
        """`content` is a zip of its files. The same again only makes that version the latest."""
        if not NAME.fullmatch(name):
            raise Invalid(
                f"{name[:100]!r} cannot name a script; use letters, digits, '.', '_', '-'"
            )
        if name == AUTO or name in catalog.trainers():
            raise Conflict(f"{name!r} is the name of a trainer; choose another")
        if seed_parameter and not PARAMETER.fullmatch(seed_parameter):
            raise Invalid("give the seed parameter's bare name, such as seed")
        files, packages = _unpacked(content), [_requirement(text) for text in packages or ()]
        words = _command(command, files)
        main = next((word for word in words[:3] if word.endswith(".py") and word in files), None)
        arguments = declared_arguments(files[main]) if main else []
        seeded = any(argument.flag == "seed" for argument in arguments)
        seed_parameter = seed_parameter or ("seed" if seeded else None)
        digests = {path: hashlib.sha256(data).hexdigest() for path, data in sorted(files.items())}
        described = json.dumps([digests, words, packages, seed_parameter]).encode()
        script = Script(
            name=name,
            version=hashlib.sha256(described).hexdigest()[:12],
            command=words,
            packages=packages,
            seed_parameter=seed_parameter,
            arguments=arguments,
            files=len(files),
            size=sum(map(len, files.values())),
            submitted_by=user,
            created=now(),
        )
        with self._writing:
            earlier = self.versions(name) if self.holds(name) else []
            script.submitted_by = earlier[0].submitted_by if earlier else user
            others = [other for other in earlier if other.version != script.version]
            write_whole(self._root / name / f"{script.version}.zip", content)
            write_whole(self._index(name), _VERSIONS.dump_json([*others, script]))
        return script

    def submitter(self, name: str) -> str | None:
        with suppress(Conflict):
            return self.versions(name)[0].submitted_by
        return None

    def delete(self, name: str) -> None:
        """Experiments have their own copy."""
        self.submitter(name)
        with self._writing:
            shutil.rmtree(self._root / name, ignore_errors=True)

    def _index(self, name: str) -> Path:
        return self._root / name / "versions.json"


def _unpacked(content: bytes) -> dict[str, bytes]:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            members = [member for member in archive.infolist() if not member.is_dir()]
            size = sum(member.file_size for member in members)
            if size > limits.SCRIPT_BYTES or len(members) > limits.SCRIPT_FILES:
                raise TooLarge(
                    f"a script may have {limits.SCRIPT_FILES:,} files and "
                    f"{limits.SCRIPT_BYTES // 2**20} MiB; store its data as a data set"
                )
            files = {member.filename: archive.read(member) for member in members}
    except TooLarge:
        raise
    except Exception as error:  # zipfile raises many kinds
        raise Invalid(f"send the script's files as a zip ({error})") from None
    for path in map(PurePosixPath, files):
        if path.is_absolute() or ".." in path.parts:
            raise Invalid(f"the path {str(path)[:100]!r} leads out of the script's folder")
    if not files:
        raise Invalid("the script has no file")
    return files


def _command(given: str | None, files: dict[str, bytes]) -> list[str]:
    if given:
        try:
            if "\0" not in given and (words := shlex.split(given)):
                return words
        except ValueError as error:
            raise Invalid(f"the command cannot be split into words: {error}") from None
        raise Invalid("the command is empty, or holds a NUL")
    mains = list(files) if len(files) == 1 else [name for name in MAIN_FILES if name in files]
    if len(mains) == 1 and mains[0].endswith(".py"):
        return ["python", mains[0]]
    if len(mains) == 1 and files[mains[0]].startswith(b"#!"):
        return [f"./{mains[0]}"]
    raise Invalid("say how to run it, with a command such as 'python fit.py' or 'Rscript fit.R'")


def _requirement(text: str) -> str:
    try:
        return str(Requirement(text))
    except InvalidRequirement:
        raise Invalid(f"{text[:100]!r} is no package; write it as for pip: xgboost>=2") from None
