"""The bytes of a session's files, written from doc/format.md and sharing no code with opkin."""

import struct
import zlib

RECORDING, WARNING, END, JOURNAL, TABLES, WINDOW, SAMPLES = range(1, 8)
IMAGE_PIECE = 10


def varint(number):
    return bytes([number & 127 | 128]) + varint(number >> 7) if number > 127 else bytes([number])


def message(fields):
    """By field number: a number, a text, a message, or a list of those."""
    encoded = b""
    for number, values in fields.items():
        for value in values if isinstance(values, list) else [values]:
            if isinstance(value, int):
                encoded += varint(number << 3) + varint(value)
            else:
                data = message(value) if isinstance(value, dict) else value
                data = data.encode() if isinstance(data, str) else data
                encoded += varint(number << 3 | 2) + varint(len(data)) + data
    return encoded


def with_checksum(data):
    return data + struct.pack("<I", zlib.crc32(data))


def file_header(version=1):
    return with_checksum(b"opkin\r\n\x1a" + struct.pack("<I", version))


def block(kind, payload, recording=1, compressed=False):
    """`payload` is bytes, or the fields of a message."""
    data = message(payload) if isinstance(payload, dict) else payload
    header = struct.pack("<IHHIII", 0x4b4c42f0, kind, compressed, recording, len(data), zlib.crc32(data))
    return with_checksum(header) + data


def block_offsets(data):
    """Where each block of a whole file starts, and where the last ends."""
    offsets = [16]
    while offsets[-1] < len(data):
        offsets.append(offsets[-1] + 24 + struct.unpack_from("<I", data, offsets[-1] + 12)[0])
    return offsets


def append_block(path, data):
    """Gives the block's offset."""
    with open(path, "ab") as file:
        if file.tell() == 0:
            file.write(file_header())
        offset = file.tell()
        file.write(data)
    return offset
