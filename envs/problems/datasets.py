"""Other people's data files: where they are published, and how to get a local copy."""

import os
from pathlib import Path
from typing import NamedTuple

from banditarium.errors import DataError

MAX_FILE_BYTES = 200 * 2**20


class Published(NamedTuple):
    url: str
    sha256: str


_GITHUB = "https://raw.githubusercontent.com"
_DRAGONFLY = f"{_GITHUB}/dragonfly/dragonfly/3eef7d30bcc2e56f2221a624bd8ec7f933f81e40"
_NETWORKS = f"{_GITHUB}/bstabler/TransportationNetworks/d1639b4ef218c17928ba573e806ddf8ba5e7ae6d"

PUBLISHED = {
    "davis2007.txt": Published(
        f"{_DRAGONFLY}/examples/supernova/davisdata",
        "18142cc27d9ac3647db95b6c8a4542d65799057aba96caaf000e4a638bd24385",
    ),
    "SiouxFalls_net.tntp": Published(
        f"{_NETWORKS}/SiouxFalls/SiouxFalls_net.tntp",
        "ace99b24cec69c273ff0cf3d6d074110177f0cc0ae24b0c7a9f4f4cb5e27635c",
    ),
    "SiouxFalls_trips.tntp": Published(
        f"{_NETWORKS}/SiouxFalls/SiouxFalls_trips.tntp",
        "56f9566857f3f66730fd5c4232258d7ee3ac2931a476526331afd062f4958de7",
    ),
}


def locate(name: str) -> Path:
    """The file in the folder that BANDITARIUM_DATA names, or else a cached, verified download."""
    folder = os.environ.get("BANDITARIUM_DATA")
    if folder and (local := Path(folder, name).expanduser()).is_file():
        return local
    import pooch

    url, sha256 = PUBLISHED[name]
    try:
        return Path(pooch.retrieve(url, f"sha256:{sha256}", name, pooch.os_cache("banditarium")))
    except (OSError, ValueError) as error:
        raise DataError(
            f"could not download {name} from {url} ({error}). "
            "Put it in a folder and name that folder in BANDITARIUM_DATA."
        ) from error


def read_lines(path: str | os.PathLike[str]) -> list[str]:
    file = Path(path).expanduser()
    try:
        if file.stat().st_size > MAX_FILE_BYTES:
            raise DataError(f"{path} is larger than the limit of {MAX_FILE_BYTES // 2**20} MiB")
        return file.read_text(encoding="utf-8-sig").split("\n")
    except OSError as error:
        raise DataError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise DataError(f"{path} is not UTF-8 text: save it as UTF-8") from None
