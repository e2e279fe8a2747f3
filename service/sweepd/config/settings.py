"""Settings, each from an environment variable named `SWEEPD_` and the field."""

import os
from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path

from pydantic import Field, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from sweepd.config.home import DEFAULT_HOME, DEFAULT_PORT, Home


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="SWEEPD_", env_ignore_empty=True, hide_input_in_errors=True
    )

    home: Path = Field(DEFAULT_HOME, description="The folder for all state.")
    url: str | None = Field(
        None, description="Clients: the server. Left out, the one running on this home."
    )
    token: str | None = Field(
        None,
        repr=False,
        description="The owner's token. Left out, the server makes one and keeps it in the home.",
    )
    host: str = Field("127.0.0.1", description="The address to listen on.")
    port: int = Field(DEFAULT_PORT, ge=0, le=65535, description="The port; 0 takes a free one.")
    database_url: str | None = Field(
        None, repr=False, description="A PostgreSQL URL. Left out, SQLite in the home."
    )
    ray_address: str | None = Field(
        None, description="HOST:PORT of a Ray cluster to join. Left out, an embedded Ray."
    )
    autoscaling: bool = Field(
        False, description="The cluster can grow, so trials may ask for what it lacks now."
    )
    cpus: int | None = Field(None, ge=1, description="Cores for the embedded Ray; left out, all.")
    gpus: int | None = Field(None, ge=0, description="GPUs for the embedded Ray; left out, all.")
    allow_code: bool = Field(
        False, description="Store and run scripts, which can do all that a worker can."
    )
    check_gpus: bool = Field(
        True, description="Use only GPUs on which torch runs. Turn it off if your code needs none."
    )
    dashboard: bool = Field(True, description="Whether the embedded Ray serves its dashboard.")
    dashboard_port: int = Field(
        8265, ge=0, le=65535, description="Its port; if taken or 0, a free one."
    )
    weights: Path | None = Field(
        None, description="A folder of pretrained networks on each worker, in place of the hub."
    )
    worker_cache_mb: int = Field(
        768, ge=0, description="Data, kernels and features that a worker keeps between trials."
    )
    upload_limit_mb: int = Field(20_480, ge=1, description="The largest upload.")

    @field_validator("home", "weights")
    @classmethod
    def _absolute(cls, path: Path | None) -> Path | None:
        return path and path.expanduser().absolute()

    def unused_variables(self) -> Iterator[str]:
        """A note on each variable that is set for the server, but does nothing."""
        known = [f"SWEEPD_{name.upper()}" for name in type(self).model_fields]
        for name in sorted({name.upper() for name, value in os.environ.items() if value}):
            if self.ray_address and name in ("SWEEPD_CPUS", "SWEEPD_GPUS"):
                yield f"{name} has no effect with a cluster, whose nodes have their own."
            # Only near misses: Kubernetes adds many variables named after a service.
            elif name not in known and (meant := get_close_matches(name, known, 1, 0.85)):
                yield f"{name} is not a setting; did you mean {meant[0]}?"

    @property
    def paths(self) -> Home:
        return Home(self.home)

    @property
    def database(self) -> str | Path:
        return self.database_url or self.paths.database
