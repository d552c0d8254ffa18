"""The runtime for neural networks: LiteRT, and ONNX through `cv2.dnn`."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import cv2
import numpy as np

from faceage_gui.core.arrays import FloatArray

_STDERR_DESCRIPTOR = 2
_STDERR_LOCK = threading.Lock()


class InferenceSession:
    """A loaded network with one float32 input. Thread-safe.

    `input_shape` includes the batch axis. It is empty for an ONNX model, whose input size may vary between calls.
    """

    def __init__(
        self, run_backend: Callable[[FloatArray], Sequence[FloatArray]], input_shape: tuple[int, ...] = ()
    ) -> None:
        self.input_shape = input_shape
        self._run_backend = run_backend
        self._lock = threading.Lock()

    @staticmethod
    def from_litert(model_bytes: bytes) -> InferenceSession:
        """Load the contents of a `.tflite` file."""
        from ai_edge_litert.interpreter import Interpreter

        with _STDERR_LOCK, _suppress_native_stderr():
            interpreter = Interpreter(model_content=model_bytes, num_threads=1)
            interpreter.allocate_tensors()
        (input_details,) = interpreter.get_input_details()
        output_indices = [details["index"] for details in interpreter.get_output_details()]

        def run_litert(batch: FloatArray) -> list[FloatArray]:
            interpreter.set_tensor(input_details["index"], batch)
            interpreter.invoke()
            return [interpreter.get_tensor(index) for index in output_indices]

        return InferenceSession(run_litert, tuple(input_details["shape"].tolist()))

    @staticmethod
    def from_onnx(model_bytes: bytes) -> InferenceSession:
        """Load the contents of an `.onnx` file."""
        network = cv2.dnn.readNetFromONNX(np.frombuffer(model_bytes, np.uint8))
        output_names = network.getUnconnectedOutLayersNames()

        def run_onnx(batch: FloatArray) -> list[FloatArray]:
            network.setInput(batch)
            return [np.array(output) for output in network.forward(output_names)]

        return InferenceSession(run_onnx)

    def run_batch(self, batch: FloatArray) -> Sequence[FloatArray]:
        """Return the network's outputs for `batch`, which is normalised and in the model's layout (NHWC or NCHW).

        The outputs keep their batch axis, and later calls do not overwrite them.
        """
        batch = np.ascontiguousarray(batch, np.float32)
        with self._lock:
            return self._run_backend(batch)


@contextmanager
def _suppress_native_stderr() -> Iterator[None]:
    """Redirect descriptor 2 to the null device: LiteRT logs its delegate there, and has no setting to disable that."""
    try:
        saved_descriptor = os.dup(_STDERR_DESCRIPTOR)
    except OSError:  # stderr is closed, as in a windowed build
        saved_descriptor = None
    if saved_descriptor is None:
        yield
        return
    try:
        with open(os.devnull, "wb") as null_device:
            os.dup2(null_device.fileno(), _STDERR_DESCRIPTOR)
        yield
    finally:
        os.dup2(saved_descriptor, _STDERR_DESCRIPTOR)
        os.close(saved_descriptor)
