"""Sets of rules as the bits of Python integers, which stay small when nearly all pairs overlap."""

from collections.abc import Sequence

import numpy as np

from cpn_dt.space.axes import Array


def bitset(members: Array | Sequence[int]) -> int:
    if not len(members):
        return 0
    flags = np.zeros(np.max(members) + 1, bool)
    flags[members] = True
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")


def members(bits: int) -> list[int]:
    if bits.bit_count() <= 16:
        found = []
        while bits:
            found.append(bits.bit_length() - 1)
            bits ^= 1 << found[-1]
        return found[::-1]
    packed = np.frombuffer(bits.to_bytes(bits.bit_length() // 8 + 1, "little"), np.uint8)
    many: list[int] = np.flatnonzero(np.unpackbits(packed, bitorder="little")).tolist()
    return many


def lowest(bits: int) -> int:
    return (bits & -bits).bit_length() - 1
