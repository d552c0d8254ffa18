"""`faceage train skin`: the reference frame and the two networks, from the public data sets."""

from pathlib import Path

from faceage_gui.core.ageing.model import SkinModel
from faceage_gui.core.ageing.networks import NumpyBackend
from faceage_gui.training.ageing.batches import BatchSampler
from faceage_gui.training.ageing.examples import prepare_examples
from faceage_gui.training.ageing.network_training import train_networks
from faceage_gui.workflows.training.dataset_processor import DatasetProcessor


def train_skin_model(data_directory: Path, processor: DatasetProcessor, schedule_scale: float = 1.0) -> SkinModel:
    """Train the skin model. `schedule_scale` multiplies the step count of every training stage."""
    frame, examples = prepare_examples(data_directory, processor)
    sampler = BatchSampler(examples, frame.skin_tone_weights)
    estimator, generator = train_networks(sampler, schedule_scale, processor.progress)
    return SkinModel(frame, NumpyBackend(estimator.export_weights()), NumpyBackend(generator.export_weights()))
