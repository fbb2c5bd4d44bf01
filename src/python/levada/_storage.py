"""HTTP and S3 as storage."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from levada import _arguments as check
from levada import _native
from levada._arguments import Path, Seconds
from levada._description import Described, described
from levada._errors import ArgumentTypeError


class Storage(Described):
    """Where paths are looked up, from `remote_storage`. Printing it shows none of its options.

    >>> levada.remote_storage(http_headers={"Authorization": "Bearer secret"})
    <levada.Storage>
    """

    def __init__(self, storage: _native.Storage) -> None:
        self._storage = storage

    def __repr__(self) -> str:
        return "<levada.Storage>"


def storage_of(name: str, value: object) -> _native.Storage:
    if not isinstance(value, Storage):
        raise check.wrong_type(name, "a storage from levada.remote_storage", value)
    return value._storage


def _secret(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise ArgumentTypeError(f"{name} must be a str, but has the type {type(value).__name__}")
    return value


def _headers(name: str, value: Any) -> list[str]:
    if isinstance(value, Mapping):
        return [f"{header}: {_secret(f'the header {header}', value[header])}" for header in value]
    many = isinstance(value, (list, tuple))
    return [_secret(f"each of {name}", each) for each in (value if many else [value])]


_CHECKS: dict[str, Callable[[str, Any], object]] = {
    "http_headers": _headers,
    **dict.fromkeys(("cache_bytes", "attempts", "requests", "part_bytes"), check.count),
    **dict.fromkeys(("backoff", "idle_timeout"), check.seconds),
    **dict.fromkeys(("access_key", "secret_key", "session_token"), _secret),
    **dict.fromkeys(("anonymous", "path_style"), check.flag),
}


@described
def remote_storage(
    *,
    http_headers: Mapping[str, str] | Sequence[str] | None = None,
    cache_folder: Path | None = None,
    cache_bytes: int | None = None,
    attempts: int | None = None,
    backoff: Seconds | None = None,
    idle_timeout: Seconds | None = None,
    requests: int | None = None,
    ca_file: Path | None = None,
    endpoint: str | None = None,
    region: str | None = None,
    profile: str | None = None,
    access_key: str | None = None,
    secret_key: str | None = None,
    session_token: str | None = None,
    anonymous: bool = False,
    path_style: bool | None = None,
    part_bytes: int | None = None,
) -> Storage:
    """HTTP and S3 with options, for `Paths.on` and a writer's `on`. It makes no request yet.

    Readers and writers take URLs without it. What is left out comes from AWS's environment
    variables and profiles, as they are now.

    `cache_folder` keeps up to `cache_bytes` of what was read. A request is tried up to `attempts`
    times, after `backoff` seconds that double, and fails when the server has been silent for
    `idle_timeout`. A reader has up to `requests` in flight. `ca_file` has the certificates to
    trust. For S3, `anonymous` signs nothing, `path_style` puts the bucket in the path rather than
    in the host's name, and `part_bytes` is the size of an upload's parts.

    >>> minio = levada.remote_storage(endpoint="http://127.0.0.1:9000", anonymous=True)
    >>> rows = levada.read_parquet(levada.paths("s3://corpus/*.parquet").on(minio))
    """
    given = {name: value for name, value in locals().items() if value is not None}
    checked = {name: _CHECKS.get(name, check.text)(name, value) for name, value in given.items()}
    return Storage(_native.Storage({"http_headers": [], **checked}))
