"""The reader of ROS 1 bags, ROS 2 bags and MCAP files, which needs no ROS."""

import sqlite3
import struct
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from trueup.errors import parse_errors
from trueup.logs import limits, notes
from trueup.logs.compression import decompress, decompressed, plain_name
from trueup.logs.raw_table import RawFile, RawTable
from trueup.logs.readers.records import Records, flattened, parse_json
from trueup.logs.readers.ros_types import Decoder, decoder, require
from trueup.logs.readers.topics import TopicTables

SUFFIXES = (".bag", ".db3", ".mcap")
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
SIGNALS = "/signals"
"""The topic of trueup's own MCAP."""


def files_of_bag(folder: Path) -> list[Path]:
    """Return the files of a ROS 2 bag in order, or none if the folder is not one."""
    if not (folder / "metadata.yaml").is_file():
        return []
    files = [x for x in folder.iterdir() if plain_name(x).suffix in SUFFIXES[1:]]
    return sorted(files, key=lambda file: (len(file.name), file.name))


def read_bag(path: Path) -> RawFile:
    raw = RawFile(path)
    bag = _Bag(raw)
    for file in files_of_bag(path) if path.is_dir() else [path]:
        read = {".bag": bag.read_ros1, ".db3": bag.read_sqlite, ".mcap": bag.read_mcap}
        with decompressed(file) as plain:
            read[plain_name(file).suffix.lower()](plain)
    return bag.finished()


class _Bag:
    """Collects the messages of a bag's files, one message at a time."""

    def __init__(self, raw: RawFile) -> None:
        self._read_raw, self._path = raw, raw.path
        self._topics, self._signals = TopicTables(raw), Records(raw.path)
        self._decoders: dict[tuple[str, str], Decoder | str] = {}
        self._plain_size = self._compressed_size = 0

    def finished(self) -> RawFile:
        if self._signals.count:
            self._read_raw.tables.append(RawTable(self._signals.columns()))
        else:
            self._topics.finish()
        return self._read_raw

    def read_ros1(self, file: Path) -> None:
        require(self._path, "rosbags")
        from rosbags.rosbag1 import Reader

        remedy = "If its recorder was killed, run `rosbag reindex` on it."
        with parse_errors(self._path, "a ROS 1 bag", remedy), Reader(file) as reader:
            for place, chunk in reader.chunks.items():
                reader.chunks[place] = chunk._replace(decompressor=self._decompress)
            decoders = {
                each.id: self._decoder(each.topic, each.msgtype, each.msgdef.data, ros1=True)
                for each in reader.connections
            }
            wanted = [each for each in reader.connections if decoders[each.id]]
            for connection, time, data in reader.messages(wanted) if wanted else ():
                self._add(connection.topic, decoders[connection.id], time, data)

    def read_sqlite(self, file: Path) -> None:
        require(self._path, "rosbags")
        address = f"{file.absolute().as_uri()}?mode=ro"
        # Without a journal nothing is left to replay, and no lock file need be made beside it.
        address += "" if file.with_name(f"{file.name}-wal").exists() else "&immutable=1"
        with (
            parse_errors(self._path, "a ROS 2 bag"),
            closing(sqlite3.connect(address, uri=True)) as base,
        ):
            # A view could be a query without end.
            listed = "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0"
            listed_tables = {name for (name,) in base.execute(listed)}
            if not {"topics", "messages"} <= listed_tables:
                raise ValueError("it has no topics and messages")
            defined = "SELECT topic_type, encoded_message_definition FROM message_definitions"
            texts = dict(base.execute(defined)) if "message_definitions" in listed_tables else {}
            topics = {
                key: (name, self._decoder(name, kind, texts.get(kind, ""), ros1=False))
                for key, name, kind in base.execute("SELECT id, name, type FROM topics")
            }
            wanted = ",".join(str(int(key)) for key, (_, decode) in topics.items() if decode)
            query = f"SELECT topic_id, timestamp, data FROM messages WHERE topic_id IN ({wanted})"
            for key, time, data in base.execute(query):
                self._add(*topics[key], time, self._message(data))

    def read_mcap(self, file: Path) -> None:
        require(self._path, "mcap")
        from mcap.records import Channel, Message, Metadata, Schema

        schemas: dict[int, Any] = {}
        channels: dict[int, tuple[str, Decoder | None]] = {}
        with parse_errors(self._path, "an MCAP file"):
            for record in self._records(file):
                if isinstance(record, Message):
                    topic, decode = channels[record.channel_id]
                    if decode:
                        self._add(topic, decode, record.log_time, self._message(record.data))
                elif isinstance(record, Schema):
                    schemas[record.id] = record
                elif isinstance(record, Channel) and record.id not in channels:
                    decode = self._channel_decoder(record, schemas.get(record.schema_id))
                    channels[record.id] = record.topic, decode
                elif isinstance(record, Metadata) and record.name == notes.KEY:
                    self._take_notes(record.metadata)

    def _records(self, file: Path) -> Iterator[Any]:
        """Yield records in file order, which needs no index and so reads a truncated recording."""
        from mcap.exceptions import EndOfFile, RecordLengthLimitExceeded
        from mcap.records import Chunk
        from mcap.stream_reader import StreamReader, breakup_chunk

        size = file.stat().st_size
        with file.open("rb") as stream:
            records = StreamReader(stream, emit_chunks=True, record_size_limit=size).records
            while True:
                try:
                    record = next(records, None)
                except (EndOfFile, RecordLengthLimitExceeded, struct.error):
                    self._read_raw.warnings.append("It is cut short; what came before was read.")
                    return
                if record is None:
                    return
                if not isinstance(record, Chunk):
                    yield record
                elif stream.tell() < size:
                    plain = replace(record, compression="", data=self._decompress(record.data))
                    yield from breakup_chunk(plain, validate_crc=True)

    def _channel_decoder(self, channel: Any, schema: Any) -> Decoder | None:
        topic, encoding, kind = (
            channel.topic,
            channel.message_encoding,
            schema.name if schema else "",
        )
        if encoding == "json":
            return None if kind.startswith("foxglove.") else partial(parse_json, self._path)
        if encoding in ("cdr", "ros1") and schema:
            require(self._path, "rosbags")
            return self._decoder(topic, kind, schema.data.decode(), ros1=encoding == "ros1")
        self._topics.skipped[topic] = f"is in {encoding:.40}, which is not read"
        return None

    def _decoder(self, topic: str, kind: str, definition: str, *, ros1: bool) -> Decoder | None:
        if (kind, definition) not in self._decoders:
            limits.check_shape(self._path, 0, len(self._decoders))
            self._decoders[kind, definition] = decoder(kind, definition, ros1=ros1)
        if isinstance(decode := self._decoders[kind, definition], str):
            self._topics.skipped[topic] = decode
            return None
        return decode

    def _add(self, topic: str, decode: Decoder | None, nanoseconds: int, data: bytes) -> None:
        if decode is None or topic in self._topics.skipped:
            return
        if topic == SIGNALS and self._read_raw.is_si:
            self._signals.add(flattened(self._path, decode(data)))
        else:
            self._topics.add(topic, nanoseconds / 1e9, decode(data))

    def _take_notes(self, noted: dict[str, str]) -> None:
        raw = self._read_raw
        notes.check_format(self._path, int(noted.get("format", notes.FORMAT)))
        raw.is_si = True
        if "logs" in noted:
            notes.read_notes(raw, noted["logs"])
        if "start" in noted:
            raw.metadata["start"] = float(noted["start"])
            raw.metadata["calibration"] = noted.get("calibration", "none")

    def _message(self, data: bytes) -> bytes:
        """Return a message's plain bytes. ROS 2 may compress each one, and always with zstd."""
        return self._decompress(data) if data.startswith(_ZSTD_MAGIC) else data

    def _decompress(self, data: bytes) -> bytes:
        """Decompress a chunk or a message. Together they must also keep to the limit's ratio."""
        plain = decompress(self._path, data)
        self._compressed_size += len(data)
        self._plain_size += len(plain)
        if self._plain_size > max(limits.FREE_BYTES, limits.MAX_RATIO * self._compressed_size):
            limits.check_decompressed(self._path, self._plain_size, self._compressed_size)
        return plain
