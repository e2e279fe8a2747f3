"""A client for a command, with a private server behind it if none is running."""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Literal

from sweepd.cli import exits, output, startup
from sweepd.client import Client
from sweepd.client.connection import Received, own_server
from sweepd.client.experiments import Key
from sweepd.errors import Conflict, NotFound, SweepdError

Need = Literal["results", "trials", "server"]
"""To read or change what is stored; to run trials too; or a server that outlives the command."""

STARTUP_SECONDS = 150


class CommandSession(Client):
    def __init__(
        self, need: Need = "results", home: Path | None = None, code: bool = False
    ) -> None:
        """With `code`, a private server takes scripts: whoever runs the command is its operator."""
        super().__init__(home=home)
        self._need, self._stack = need, ExitStack()
        self.code = code
        self._private: tuple[str, str] | None = None

    @property
    def private(self) -> bool:
        """Whether the server ends with this command."""
        return self._private is not None

    def close(self) -> None:
        super().close()
        if self.private:
            exits.ignore_signals()
        self._stack.close()

    def download_model(
        self, experiment: Key, path: str | os.PathLike[str], progress: Received | None = None
    ) -> Path:
        from sweepd.cli.progress import transfer

        with output.users_file(Path(path).expanduser()), transfer("Downloading") as shown:
            return super().download_model(experiment, path, progress or shown)

    def find(self, key: str) -> str:
        if key != "last":
            return key
        user = self.status().user
        for experiment in self.experiments(limit=1, submitted_by=user):
            return experiment.id
        raise NotFound("you have no experiment yet; start one with `sweepd run`")

    @contextmanager
    def pausing(self, keys: Iterable[str], advice: str = "") -> Iterator[None]:
        """If the command is stopped, pause `keys`, so that no later command finds them running."""
        try:
            yield
        except exits.Stopped:
            self._need = "results"
            for key in keys:
                with suppress(SweepdError):
                    self.pause(key)
            with suppress(OSError):  # the terminal may be gone
                output.note(f"Paused; {advice}." if advice else "Stopped.")
            raise

    def _locate(self) -> tuple[str, str | None]:
        if self._url is None and self._need != "server" and not self.private:
            self._serve_if_none_does()
        return self._private or super()._locate()

    def _serve_if_none_does(self) -> None:
        """Before each request, so as to take over when another command's private server ends."""
        deadline, trials = time.monotonic() + STARTUP_SECONDS, self._need == "trials"
        while not own_server(self.home):
            startup.build_models()
            from sweepd.app.serve import running
            from sweepd.config.settings import Settings

            settings = Settings(home=self.home.root, host="127.0.0.1", port=0, dashboard=False)
            settings.allow_code |= self.code
            try:
                with output.busy("Starting Ray" if trials else "Opening the home"):
                    server = self._stack.enter_context(running(settings, ray=trials))
            except Conflict:  # another is starting, stopping or brief
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.1)
            else:
                self._private = server.url, server.service.token
                return
