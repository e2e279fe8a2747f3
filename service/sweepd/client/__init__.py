"""The Python client. It returns the models of `sweepd.views` and raises `sweepd.errors`."""

from typing import Any

from sweepd.client.connection import redacted, route
from sweepd.client.experiments import Key
from sweepd.client.results import Results
from sweepd.client.scripts import Scripts
from sweepd.client.uploads import Sent, dataset_parts, packed
from sweepd.data.manifest import DamagedDataset, Manifest
from sweepd.data.parts import ReadOptions
from sweepd.spec import parsing
from sweepd.views import (
    Access,
    Change,
    Checkup,
    Health,
    NewToken,
    Page,
    SignInKey,
    Status,
    Token,
    TrainerInfo,
)
from sweepd.views.datasets import Datasets

__all__ = ["Client"]


class Client(Scripts, Results):
    """Everything in the API. `Client()` finds the server on this machine, and its token."""

    def health(self) -> Health:
        return self._read(Health, "/health")

    def status(self) -> Status:
        return self._read(Status, "/status")

    def sign_in_url(self) -> str:
        """An address that signs one browser in with this client's token, within a day."""
        key = self._read(SignInKey, "/sign-in-keys", "POST").key
        return f"{redacted(self.url)}/sign-in#{key}"

    def checkup(self) -> Checkup:
        """Run a small trial of each kind on every node and device, and say what to fix."""
        return self._read(Checkup, "/checkups", "POST")

    def metrics(self) -> str:
        """In Prometheus's text format."""
        return self._request("GET", "/metrics").text

    def spec_schema(self) -> dict[str, Any]:
        return self._request("GET", "/spec-schema").json()

    def trainers(self) -> list[TrainerInfo]:
        return self._read(Page[TrainerInfo], "/trainers").items

    def trainer(self, name: str) -> TrainerInfo:
        return self._read(TrainerInfo, route("trainers", name))

    def add_dataset(
        self, name: str, *parts: Any, progress: Sent | None = None, **options: Any
    ) -> Manifest:
        """Store a data set, and say what was understood of it.

        Each part is `"DOMAIN=PATH"`, a path, a data frame, or a mapping from `DOMAIN` or
        `DOMAIN:SPLIT` to a path, a data frame, an array or a pair `(rows, labels)`. `options` are
        the fields of `ReadOptions`. `progress` is called with the bytes sent and their total.
        """
        from sweepd.data.store import check_name

        check_name(name)
        read = parsing.validate(ReadOptions, options)
        with packed(dataset_parts(parts), read, progress, name=name) as form:
            return self._read(Manifest, "/datasets", "POST", **form)

    def datasets(self) -> list[Manifest]:
        return self._read(Page[Manifest], "/datasets").items

    def damaged_datasets(self) -> list[DamagedDataset]:
        """Those whose files cannot be read, which `datasets` leaves out."""
        return self._read(Datasets, "/datasets").damaged

    def dataset(self, name: str) -> Manifest:
        return self._read(Manifest, route("datasets", name))

    def delete_dataset(self, name: str) -> None:
        self._request("DELETE", route("datasets", name))

    def changes(
        self,
        subject: Key | None = None,
        kind: str | None = None,
        user: str | None = None,
        limit: int | None = None,
    ) -> list[Change]:
        """Who changed or deleted what, the newest first."""
        filters = {"subject": getattr(subject, "id", subject), "kind": kind, "user": user}
        return self._pages(Change, "/changes", limit, 0, filters)

    def add_token(self, name: str, access: Access = "read", **caps: float | None) -> NewToken:
        """`caps` are `max_priority` and `max_share`."""
        return self._read(NewToken, "/tokens", "POST", json={"name": name, "access": access} | caps)

    def cap_token(self, name: str, **caps: float | None) -> Token:
        """Change `max_priority` or `max_share`, for its present experiments too. None lifts one."""
        return self._read(Token, route("tokens", name), "PATCH", json=caps)

    def renew_token(self, name: str) -> NewToken:
        """Replace its secret."""
        return self._read(NewToken, route("tokens", name, "renew"), "POST")

    def tokens(self) -> list[Token]:
        return self._read(Page[Token], "/tokens").items

    def revoke_token(self, name: str) -> None:
        self._request("DELETE", route("tokens", name))
