"""How large an input may be. The limits are far above real use, and are checked first."""

import zipfile

from cpn_dt.errors import Error

MEGABYTE = 1 << 20
MAX_BYTES = 512 * MEGABYTE
MAX_NET_BYTES = 4096 * MEGABYTE
"""A `.cpn` file takes about 4 kB a rule, and is read as a stream."""


def check_size(size: int, limit: int = MAX_BYTES) -> None:
    if size > limit:
        raise Error(
            f"it holds {size // MEGABYTE:,} MB, over the limit of {limit // MEGABYTE:,} MB; "
            f"split the model"
        )


def check_unpacked_size(archive: zipfile.ZipFile) -> None:
    check_size(sum(entry.file_size for entry in archive.infolist()))
