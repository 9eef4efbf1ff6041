"""Encodings that no writer makes, which must still mean what protobuf's parser says."""

import random
import struct

import numpy as np
import pytest
from google.protobuf import descriptor_pb2, descriptor_pool, message, message_factory

import rowtree as rt
from checks import assert_mentions, assert_rows, read_until_error
from tfrecord_writer import BYTES, FLOAT, INT64, entry, field, int64_list, varint, write

KINDS = {"a": INT64, "ab": INT64, "f": FLOAT, "s": BYTES}
LISTS = {BYTES: "bytes_list", FLOAT: "float_list", INT64: "int64_list"}
DTYPES = {BYTES: "bytes", FLOAT: "float32", INT64: "int64"}
FEATURES = {key: rt.Feature(DTYPES[kind], [None]) for key, kind in KINDS.items()}


def make_example_class():
    file = descriptor_pb2.FileDescriptorProto(name="example.proto", syntax="proto3")
    spec = descriptor_pb2.FieldDescriptorProto
    feature = file.message_type.add(name="Feature")
    feature.oneof_decl.add(name="kind")
    types = {BYTES: spec.TYPE_BYTES, FLOAT: spec.TYPE_FLOAT, INT64: spec.TYPE_INT64}
    for kind, name in LISTS.items():
        items = file.message_type.add(name=f"List{kind}")
        items.field.add(name="value", number=1, type=types[kind], label=spec.LABEL_REPEATED)
        feature.field.add(name=name, number=kind, type_name=items.name, oneof_index=0)
    features = file.message_type.add(name="Features")
    pair = features.nested_type.add(name="FeatureEntry", options={"map_entry": True})
    pair.field.add(name="key", number=1, type=spec.TYPE_STRING)
    pair.field.add(name="value", number=2, type_name="Feature")
    features.field.add(name="feature", number=1, type_name=pair.name, label=spec.LABEL_REPEATED)
    file.message_type.add(name="Example").field.add(name="features", number=1, type_name="Features")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Example"))


Example = make_example_class()


def parse_with_protobuf(payload):
    """The row, or None if a feature is of the wrong kind."""
    stored, row = Example.FromString(payload).features.feature, {}
    for key, kind in KINDS.items():
        if stored[key].WhichOneof("kind") not in (None, LISTS[kind]):
            return None
        items = list(getattr(stored[key], LISTS[kind]).value)
        row[key] = np.array(items, object if kind == BYTES else DTYPES[kind])
    return row


class OddEncoder(random.Random):
    """Valid protobuf with repeated, split, reordered, unpacked and unknown fields."""

    def some(self, make, most):
        return [make() for _ in range(self.randint(0, most))]

    def message(self, parts):
        if self.random() < 0.15:
            parts.append(self.unknown_field())
        self.shuffle(parts)
        return b"".join(parts)

    def unknown_field(self):
        bodies = {0: self.integer(), 1: bytes(8), 2: b"\x02\x0a\xff", 5: bytes(4)}
        wire = self.choice(list(bodies))
        return varint(self.choice([4, 15, 16, 5000]) << 3 | wire) + bodies[wire]

    def integer(self):
        encoded = varint(self.getrandbits(self.choice([3, 14, 33, 64])))
        if len(encoded) < 9 and self.random() < 0.1:  # Longer than it needs to be.
            return encoded[:-1] + bytes([encoded[-1] | 0x80, 0])
        return encoded

    def real(self):
        return struct.pack("<f", self.uniform(-9, 9))

    def run(self, kind):
        if kind == BYTES:
            return field(1, self.randbytes(self.randrange(5)))
        make, unpacked_tag = (self.real, b"\x0d") if kind == FLOAT else (self.integer, b"\x08")
        if self.random() < 0.5:
            return unpacked_tag + make()
        return field(1, b"".join(self.some(make, 20)))

    def list(self, usual_kind):
        kind = usual_kind if self.random() < 0.95 else self.choice([BYTES, FLOAT, INT64])
        return field(kind, self.message(self.some(lambda: self.run(kind), 3)))

    def entry(self):
        key = self.choice([*KINDS, "unread"])

        def feature():
            return field(2, self.message(self.some(lambda: self.list(KINDS.get(key, FLOAT)), 2)))

        return field(1, self.message([field(1, key.encode()), *self.some(feature, 2)]))

    def example(self):
        return self.message(self.some(lambda: field(1, self.message(self.some(self.entry, 8))), 2))


@pytest.mark.parametrize("seed", range(4))
def test_odd_encodings(path, seed):
    encoder = OddEncoder(seed)
    parsed = [(p, parse_with_protobuf(p)) for p in (encoder.example() for _ in range(400))]
    good = [(payload, row) for payload, row in parsed if row is not None]
    assert 200 < len(good) < 400
    write(path, [payload for payload, _ in good])
    assert_rows(rt.read_tfrecord(path, FEATURES), [row for _, row in good])

    for payload in (payload for payload, row in parsed if row is None):
        with pytest.raises(rt.DataError):
            list(rt.read_tfrecord(write(path, [payload]), FEATURES))


@pytest.mark.parametrize(
    "payload",
    [
        pytest.param(field(1, entry("a", int64_list([1, 2])))[:-1], id="cut"),
        pytest.param(b"\x0a" + varint(2**63), id="huge length"),
        pytest.param(b"\x0f", id="unknown wire type"),
        pytest.param(b"\x00\x00", id="field zero"),
        pytest.param(field(1, entry("a", field(INT64, field(1, b"\x01\x80")))), id="open varint"),
        pytest.param(
            field(1, entry("a", field(INT64, field(1, b"\x80" * 10 + b"\x01")))), id="long varint"
        ),
        pytest.param(field(1, entry("f", field(FLOAT, field(1, bytes(5))))), id="part of a float"),
    ],
)
def test_what_protobuf_refuses_is_an_error(path, payload):
    with pytest.raises(message.DecodeError):
        Example.FromString(payload)
    ds = rt.read_tfrecord(write(path, [b"", payload]), FEATURES)
    rows, error = read_until_error(ds, rt.DataError)
    assert len(rows) == 1
    assert_mentions(error, path.name, "record 1 at offset 16")
