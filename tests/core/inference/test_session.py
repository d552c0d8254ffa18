import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from faceage_gui.core.inference.session import InferenceSession

WEIGHTS = np.array([[1, 2, 3], [-1, 0, 0.5]], "<f4")
ONNX_FLOAT = 1


def encode_varint(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + encode_varint(value >> 7)


def encode_field(field_number, *parts):
    """Encode a protobuf field: one integer, or the concatenation of byte strings."""
    if isinstance(parts[0], int):
        return encode_varint(field_number << 3) + encode_varint(parts[0])
    payload = b"".join(parts)
    return encode_varint(field_number << 3 | 2) + encode_varint(len(payload)) + payload


def encode_value_info(name, channel_count):
    """Encode the fields of a ValueInfoProto for an NCHW tensor of variable height and width."""
    dimensions = [encode_field(1, 1), encode_field(1, channel_count), encode_field(2, b"H"), encode_field(2, b"W")]
    shape = encode_field(2, *(encode_field(1, dimension) for dimension in dimensions))
    return encode_field(1, name) + encode_field(2, encode_field(1, encode_field(1, ONNX_FLOAT), shape))


def build_onnx_model():
    """Encode a ModelProto of one 1 × 1 convolution by `WEIGHTS`, with the field numbers of onnx.proto."""
    node = encode_field(1, b"x"), encode_field(1, b"w"), encode_field(2, b"y"), encode_field(4, b"Conv")
    kernel_shape = encode_field(5, encode_field(1, b"kernel_shape"), encode_field(8, 1) * 2, encode_field(20, 7))
    dimensions = [encode_field(1, length) for length in (*WEIGHTS.shape, 1, 1)]
    weights = *dimensions, encode_field(2, ONNX_FLOAT), encode_field(8, b"w"), encode_field(9, WEIGHTS.tobytes())
    graph = (
        encode_field(1, *node, kernel_shape),
        encode_field(5, *weights),
        encode_field(11, encode_value_info(b"x", 3)),
        encode_field(12, encode_value_info(b"y", 2)),
    )
    ir_version, operator_set = encode_field(1, 8), encode_field(8, encode_field(2, 17))
    return ir_version + encode_field(7, *graph) + operator_set


@pytest.mark.parametrize("thread_count", [1, 3])
def test_onnx_session_accepts_variable_sizes_and_preserves_earlier_outputs(thread_count):
    session, random = InferenceSession.from_onnx(build_onnx_model()), np.random.default_rng(0)
    batches = [random.normal(size=(1, 3, *shape)) for shape in [(4, 6), (4, 6), (9, 5), (32, 32)] * 3]
    with ThreadPoolExecutor(thread_count) as executor:
        outputs = list(executor.map(session.run_batch, batches))
    for batch, (output,) in zip(batches, outputs, strict=True):
        np.testing.assert_allclose(output, np.einsum("oc,nchw->nohw", WEIGHTS, batch), atol=1e-5)


def run_script(source):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    return subprocess.run([sys.executable, "-c", source], capture_output=True, text=True, env=environment, check=True)


def test_litert_session_suppresses_log_and_restores_stderr():
    process = run_script(
        "import os; from faceage_gui.models.bundled import load_face_detector; load_face_detector();"
        "os.write(2, b'restored')"
    )
    assert process.stderr == "restored"


def test_litert_session_loads_with_stderr_closed():
    process = run_script(
        "import os, sys; os.close(2); sys.stderr = None;"
        "from faceage_gui.models.bundled import load_face_detector; print(type(load_face_detector()).__name__)"
    )
    assert process.stdout.strip() == "FaceDetector"
