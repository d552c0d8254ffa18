"""The result of a fit. It stores its vertices, so that it does not depend on the model's bases."""

from dataclasses import dataclass, replace

from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.fitting.fit_warning import FitWarning, WarningCause
from faceage_gui.core.geometry.camera import Camera

MAX_LANDMARK_ERROR, MAX_SILHOUETTE_ERROR = 0.08, 0.025
"""The `landmark_error` above which a view has failed: for landmarks, and for a profile's silhouette."""


@dataclass(frozen=True, eq=False)
class FittedView:
    """The parameters of one view.

    expression: (E,) weights.
    offset: (V, 3) mm from the neutral vertices to those of this view.
    light: (9, 3) spherical-harmonic coefficients of log shading, over normals in head coordinates.
    landmark_error: mean reprojection error, in pupil distances.
    """

    camera: Camera
    expression: FloatArray
    offset: FloatArray
    light: FloatArray
    landmark_error: float


@dataclass(frozen=True, eq=False)
class Fit:
    """The fitted head of one person.

    shape, colour: PCA coefficients, in standard deviations.
    neutral_vertices: (V, 3) mm, `scale` times the sum of the PCA shape and the shape offset.
    views: one for each photo, in input order.
    warnings: empty for a good fit.
    """

    shape: FloatArray
    colour: FloatArray
    neutral_vertices: FloatArray
    views: tuple[FittedView, ...]
    scale: float = 1.0
    warnings: tuple[FitWarning, ...] = ()

    @property
    def warning_messages(self) -> tuple[str, ...]:
        return tuple(warning.message for warning in self.warnings)

    @property
    def identity_warnings(self) -> tuple[FitWarning, ...]:
        """One for each view that seems to show a different person from view 0."""
        return tuple(warning for warning in self.warnings if warning.cause == WarningCause.DIFFERENT_PEOPLE)

    def compute_vertices(self, view_index: int = 0) -> FloatArray:
        """Return (V, 3) mm with the expression of the view at `view_index`."""
        return self.neutral_vertices + self.views[view_index].offset

    def rescale_head(self, scale: float) -> Fit:
        """Return this fit at `scale`, with unchanged projections: a photo does not determine absolute scale."""
        factor = scale / self.scale
        views = tuple(
            replace(
                view,
                offset=view.offset * factor,
                camera=replace(view.camera, translation=view.camera.translation * factor),
            )
            for view in self.views
        )
        return replace(self, neutral_vertices=self.neutral_vertices * factor, views=views, scale=scale)
