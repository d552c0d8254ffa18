"""The bundled `skin.model`."""

from dataclasses import dataclass

import numpy as np

from faceage_gui.core.ageing.appearance.reference_frame import ReferenceFrame
from faceage_gui.core.ageing.model import SkinModel
from faceage_gui.core.ageing.networks import NumpyBackend
from faceage_gui.io.archive import ArchiveFormat


@dataclass(frozen=True, eq=False, kw_only=True)
class ReferenceFrameRecord:
    layout: np.ndarray
    triangles: np.ndarray


@dataclass(frozen=True, eq=False, kw_only=True)
class NetworkWeightsRecord:
    weights: dict[str, np.ndarray]


@dataclass(frozen=True, eq=False, kw_only=True)
class SkinModelRecord:
    chart: ReferenceFrameRecord
    reader: NetworkWeightsRecord
    painter: NetworkWeightsRecord


FORMAT = ArchiveFormat("FaceAge skin model", version=1, record_type=SkinModelRecord, migrations=(), compact=True)


def encode_reference_frame(frame: ReferenceFrame) -> ReferenceFrameRecord:
    return ReferenceFrameRecord(layout=frame.mean_points, triangles=frame.triangles)


def decode_reference_frame(record: ReferenceFrameRecord) -> ReferenceFrame:
    return ReferenceFrame(mean_points=record.layout, triangles=record.triangles)


def encode_network_weights(network: NumpyBackend) -> NetworkWeightsRecord:
    return NetworkWeightsRecord(weights=network.weights)


def decode_network_weights(record: NetworkWeightsRecord) -> NumpyBackend:
    return NumpyBackend(weights=record.weights)


def encode_skin_model(model: SkinModel) -> SkinModelRecord:
    return SkinModelRecord(
        chart=encode_reference_frame(model.reference_frame),
        reader=encode_network_weights(model.estimator),
        painter=encode_network_weights(model.generator),
    )


def decode_skin_model(record: SkinModelRecord) -> SkinModel:
    return SkinModel(
        reference_frame=decode_reference_frame(record.chart),
        estimator=decode_network_weights(record.reader),
        generator=decode_network_weights(record.painter),
    )
