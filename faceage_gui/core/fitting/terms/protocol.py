"""The interface between the Gauss-Newton solver and a cost term."""

from dataclasses import dataclass
from typing import Protocol

from faceage_gui.core.fitting.normal_equations import Correspondences, NormalEquations
from faceage_gui.core.fitting.parameters import FitParameters, ViewGeometry


@dataclass(frozen=True, eq=False)
class TermContext:
    """The linearisation point of one view. `tolerance_mm` is the current scale of the silhouette's robust loss."""

    parameters: FitParameters
    view_index: int
    view_geometry: ViewGeometry
    tolerance_mm: float
    is_profile: bool

    def add_correspondences(self, equations: NormalEquations, correspondences: Correspondences) -> None:
        """Accumulate `correspondences` into `equations`, at this view's shape, expression and camera columns."""
        columns = self.parameters.get_geometry_columns(self.view_index)
        equations.add_correspondences(columns, correspondences, self.view_geometry)


class Term(Protocol):
    """One summand of the cost. Pass further implementations to the fitter in `FitInput.extra_terms`."""

    def add_to_equations(self, equations: NormalEquations, context: TermContext) -> None:
        """Linearise the term at `context`, and accumulate it into `equations`."""

    def find_deformation_constraints(self, context: TermContext) -> list[Correspondences]:
        """Return the correspondences that are accurate enough to deform the mesh beyond the PCA basis."""
