import numpy as np
import pytest

from faceage_gui.core.errors import Cancelled
from faceage_gui.workflows.training.dataset_processor import DatasetProcessor
from faceage_gui.workflows.training.datasets import PhotoRecord


def test_dataset_processor_recomputes_corrupt_entry_and_propagates_cancellation(tmp_path, sample_path):
    def raise_cancelled(fraction, message):
        raise Cancelled

    record, processor = (
        PhotoRecord(sample_path, "a", 5, None, False, {}),
        DatasetProcessor(tmp_path, 1, raise_cancelled),
    )
    processor.get_or_compute("stage", record, 1, lambda: {"x": np.ones(2)})
    assert processor.get_or_compute("stage", record, 1, dict)["x"].sum() == 2
    next(tmp_path.glob("stage/*")).write_bytes(b"PK\3\4")
    assert processor.get_or_compute("stage", record, 1, lambda: {"x": np.ones(3)})["x"].sum() == 3
    with pytest.raises(Cancelled):
        processor.map_records("Work", [record], lambda _: {})
