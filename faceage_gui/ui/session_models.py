"""The window's model set."""

from os.path import isfile
from typing import override

from faceage_gui.core.ageing.model import AgeingModel
from faceage_gui.models.model_set import ModelSet


class SessionModelSet(ModelSet):
    """`substitutable_paths`: missing ageing models for which the user has agreed to the bundled one."""

    def __init__(self) -> None:
        super().__init__()
        self.substitutable_paths: set[str] = set()

    def is_substituted(self, path: str | None) -> bool:
        return path is not None and path in self.substitutable_paths and not isfile(path)

    @override
    def resolve_ageing_model(self, path: str | None) -> AgeingModel:
        return super().resolve_ageing_model(None if self.is_substituted(path) else path)
