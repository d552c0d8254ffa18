"""Seeded mutation fuzzing: a reader must parse a file or raise a one-line `FaceAgeError`."""

import random

from faceage_gui.core.errors import FaceAgeError

EDGE_BYTES = 200
EDGE_CASE_TOKENS = (
    b"\xff\xff\xff\xff",
    b"\x7f\xff\xff\xff",
    b"\0\0\0\0",
    b"-1",
    b"nan",
    b"1e999",
    b"999999999",
    b'"',
    b"\n",
)


def mutate_bytes(data, seed):
    rng = random.Random(seed)
    data = bytearray(data)
    for _ in range(rng.choice((1, 1, 2, 5))):
        # Favour the first and last bytes, where headers and directories are.
        any_offset, head_offset = rng.randrange(len(data) + 1), rng.randrange(EDGE_BYTES)
        offset = rng.choice((any_offset, head_offset, max(0, len(data) - rng.randrange(EDGE_BYTES))))
        length, token = rng.randint(1, 40), rng.choice(EDGE_CASE_TOKENS)
        match rng.randrange(8):
            case 0:
                del data[offset:]
            case 1:
                del data[offset : offset + length]
            case 2:
                data[offset:offset] = data[offset : offset + length]
            case 3:
                data[offset:offset] = token
            case 4:
                data[offset : offset + len(token)] = token
            case _:
                data[offset : offset + 1] = rng.randbytes(1)
    return bytes(data)


def count_rejected_mutations(path, read_file, mutation_count=60, mutate=mutate_bytes):
    """Return how many of `mutation_count` mutations of `path` raise `FaceAgeError`. Other exceptions propagate."""
    original, error_messages = path.read_bytes(), []
    for seed in range(mutation_count):
        path.write_bytes(mutate(original, seed))
        try:
            read_file(path)
        except FaceAgeError as error:
            error_messages.append(str(error))
        except Exception as error:
            error.add_note(f"mutation seed {seed}")
            raise
    path.write_bytes(original)
    for message in error_messages:
        assert path.name in message
        assert "\n" not in message
    return len(error_messages)
