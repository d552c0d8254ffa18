"""Export of the student to ONNX, for `cv2.dnn`."""

import copy
import io
import warnings

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper

from faceage_gui.core.parsing.crop import INPUT_HEIGHT, INPUT_WIDTH
from faceage_gui.training.parser.networks import Student


def export_onnx(student: Student) -> bytes:
    """Return the ONNX file of `student`, with a variable input size and float16 convolution kernels."""
    network = copy.deepcopy(student).to("cpu", memory_format=torch.contiguous_format).eval()
    stream = io.BytesIO()
    with torch.device("cpu"), warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        # The tracing exporter writes no source paths into the file.
        torch.onnx.export(
            network,
            (torch.zeros(1, 3, INPUT_HEIGHT, INPUT_WIDTH),),
            stream,
            input_names=["image"],
            output_names=["logits"],
            dynamic_axes={"image": {2: "height", 3: "width"}, "logits": {2: "output_height", 3: "output_width"}},
            opset_version=17,
            dynamo=False,
        )
    model = onnx.load_from_string(stream.getvalue())
    for initialiser in model.graph.initializer:
        if len(initialiser.dims) == 4:
            name, values = initialiser.name, numpy_helper.to_array(initialiser)
            initialiser.CopyFrom(numpy_helper.from_array(values.astype(np.float16), f"{name}_float16"))
            model.graph.node.insert(0, helper.make_node("Cast", [initialiser.name], [name], to=onnx.TensorProto.FLOAT))
    return model.SerializeToString()
