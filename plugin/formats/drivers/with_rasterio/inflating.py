"""Deflated streams through zlib-ng, which is quicker than Python's zlib."""

from contextlib import suppress


def inflate(streams: list[bytes], size: int) -> bytearray | None:
    from zlib_ng import zlib_ng

    data = bytearray()
    for deflated in streams:
        stream = zlib_ng.decompressobj()
        with suppress(zlib_ng.error):  # type: ignore[arg-type]
            data += stream.decompress(deflated, size + 1)
        if not stream.eof:
            return None
    return data
