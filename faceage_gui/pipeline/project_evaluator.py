"""The evaluators of a project's visits, and the compositors of its photos."""

from collections.abc import Mapping

from faceage_gui.core.arrays import Image
from faceage_gui.document.state import Project, Visit
from faceage_gui.models.model_set import ModelSet
from faceage_gui.pipeline.evaluator import HeadEvaluator
from faceage_gui.pipeline.photo_compositor import HeadView, PhotoCompositor, PreviewCrop


class ProjectEvaluator:
    """`heads` has a `HeadEvaluator` for each fitted visit, by id. `head` is the selected visit's, which must be fitted.

    A `view_index` is the index of a photo in the selected visit, and None is its selected photo.
    """

    def __init__(
        self, models: ModelSet, project: Project, previous_heads: Mapping[str, HeadEvaluator] | None = None
    ) -> None:
        self.models, self.project = models, project
        self.heads: dict[str, HeadEvaluator] = {}
        for visit in project.visits.values():
            if visit.reconstruction or visit is project.selected_visit:
                previous = previous_heads.get(visit.id) if previous_heads else None
                self.heads[visit.id] = previous.replace_visit(visit) if previous else HeadEvaluator(models, visit)
        self.head = self.heads[project.selected_visit_id]

    @property
    def visit(self) -> Visit:
        return self.head.visit

    def replace_project(self, project: Project) -> ProjectEvaluator:
        """Return an evaluator of `project` that shares this one's caches."""
        return ProjectEvaluator(self.models, project, self.heads)

    def replace_visit(self, visit: Visit) -> ProjectEvaluator:
        return self.replace_project(self.project.replace_visit(visit))

    def precompute_stages(self, include_albedo: bool = False) -> ProjectEvaluator:
        self.head.precompute_stages(include_albedo)
        return self

    def clear_cache(self) -> None:
        for head in self.heads.values():
            head.clear_cache()

    def render_image(self, view_index: int | None = None, max_side: int | None = None) -> Image:
        """Render a photo with every subject's changes, with no side over `max_side` pixels."""
        return self._create_compositor(view_index).render_image(max_side)

    def render_preview(self, max_side: int) -> PreviewCrop | None:
        return self._create_compositor(None).render_preview(max_side)

    def _create_compositor(self, view_index: int | None) -> PhotoCompositor:
        view_index = self.head.view_index if view_index is None else view_index
        photo, views = self.visit.observations[view_index].photo, [HeadView(self.head, view_index)]
        for subject in self.project.subjects:
            if subject is not self.project.selected_subject:
                matches = [
                    HeadView(self.heads[visit.id], index)
                    for visit in subject.visits
                    for index, observation in enumerate(visit.fitted_observations)
                    if observation.photo is photo
                ]
                views += matches[-1:]  # a subject is drawn once, even if several visits share the photo
        return PhotoCompositor(views)
