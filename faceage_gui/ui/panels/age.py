"""The Age panel: the target age, the method and its settings."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, override
from weakref import ref

from PySide6.QtCore import Qt

from faceage_gui.core.ageing.method_table import AGEING_METHODS
from faceage_gui.core.ageing.settings import MAX_AGE, MAX_STRENGTH, MIN_AGE
from faceage_gui.core.ageing.variants import VARIANTS
from faceage_gui.document.state import Visit, Workspace
from faceage_gui.pipeline.subjects import list_faces
from faceage_gui.ui import dialogs
from faceage_gui.ui.ageing.methods_view import MethodsView
from faceage_gui.ui.ageing.training_dialog import MANIFEST_FILTER, MODEL_FILTER, TrainingDialog
from faceage_gui.ui.ageing.trajectory_plot import TrajectoryPlot
from faceage_gui.ui.panels.base import Panel
from faceage_gui.ui.session import Session
from faceage_gui.ui.shell import Shell
from faceage_gui.ui.widgets.controls import ChoiceControl, NoteLabel, create_button, create_row
from faceage_gui.ui.widgets.number_box import NumberBox
from faceage_gui.ui.widgets.section import Section
from faceage_gui.ui.widgets.slider import Slider

if TYPE_CHECKING:
    from faceage_gui.pipeline.evaluator import HeadEvaluator

METHODS_VIEW_NAME = "Methods"
_DEFAULT_GROUP_OFFSET_YEARS = 30
_STRENGTH_LABELS = {
    "shape": ("Shape", "How much the head grows and the face changes shape"),
    "skin": ("Skin", "How much the skin smooths, folds and wrinkles"),
    "grey": ("Grey", "How much hair, brows and beard turn grey"),
}
_SEX_NAMES = {"f": "female", "m": "male"}


def _replace_age_settings(visit: Visit, **settings: Any) -> Visit:
    return replace(visit, age=replace(visit.age, **settings))


class AgePanel(Panel):
    def __init__(self, session: Session, shell: Shell) -> None:
        super().__init__(session)
        self._shell = shell
        self.target_slider = Slider("Age", MIN_AGE, MAX_AGE, 0.1, "years", tooltip="The age to show")
        self.target_slider.spin_box.setSingleStep(1)
        self.target_slider.track.setSingleStep(10)
        self.target_slider.track.setPageStep(100)
        self.target_slider.spin_box.setFixedWidth(92)
        self.bind_slider(self.target_slider, "Age", lambda visit, age: _replace_age_settings(visit, target=age))
        self.reset_button = create_button(
            "Back to now", partial(self._commit_settings, "Age", target=None), "mdi6.restore", "Show the present age"
        )
        self.add_widgets(
            Section("In the result", self.target_slider, self.reset_button),
            self._create_subject_section(),
            self._create_group_section(),
            self._create_method_section(),
            self._create_export_section(),
            self._create_model_section(),
        )
        self.training_dialog: TrainingDialog | None = None
        self._plot_cache_key: object = None
        self.methods_view = MethodsView(session)
        add_action = partial(shell.add_menu_action, workspaces=(Workspace.AGE,))
        shell.add_view(METHODS_VIEW_NAME, self.methods_view, is_wide=True)
        add_action("Edit", "Age everybody", self._age_everybody, icon_name="mdi6.account-group")
        add_action("Export", "Age strip…", self._show_strip_dialog, icon_name="mdi6.filmstrip")
        add_action("Export", "Ageing film…", self._show_video_dialog, icon_name="mdi6.movie-open-outline")
        add_action(
            "Tools",
            "Train an ageing model…",
            self.show_training_dialog,
            icon_name="mdi6.school",
            requires_reconstruction=False,
        )
        add_action(
            "Tools",
            "Rate ages…",
            self._show_rating_dialog,
            icon_name="mdi6.account-question",
            requires_reconstruction=False,
        )

    def _create_subject_section(self) -> Section:
        tooltip = "The age in the photo. It is estimated: correct it if you know it"
        self.present_slider = Slider("Present age", MIN_AGE, MAX_AGE, unit="years", tooltip=tooltip)
        self.present_slider.spin_box.setFixedWidth(92)
        self.bind_slider(
            self.present_slider, "Present age", lambda visit, age: _replace_age_settings(visit, present=age)
        )
        self.sex_choice = ChoiceControl({sex: name.title() for sex, name in _SEX_NAMES.items()}, is_segmented=True)
        self.sex_choice.setToolTip("Whose age curves to follow")
        self.sex_choice.value_selected.connect(lambda sex: self._commit_settings("Sex", sex=sex))
        self.estimate_note = NoteLabel()
        return Section("In the photo", self.present_slider, self.sex_choice, self.estimate_note)

    def _create_group_section(self) -> Section:
        self.group_years_box = NumberBox(0, " years")
        self.group_years_box.setRange(MIN_AGE - MAX_AGE, MAX_AGE - MIN_AGE)
        self.group_years_box.setValue(_DEFAULT_GROUP_OFFSET_YEARS)
        self.group_years_box.setAlignment(Qt.AlignmentFlag.AlignRight)
        self.group_years_box.setFixedWidth(92)
        self.group_years_box.setAccessibleName("Years to age everybody by")
        self.group_years_box.setToolTip("Years to add to each present age. Negative is younger; 0 is back to now")
        self.group_button = create_button(
            "Age everybody by", self._age_everybody, "mdi6.account-group", "Age each face from its own present age"
        )
        self.group_section = Section("Everybody", create_row(self.group_button, self.group_years_box))
        return self.group_section

    def _age_everybody(self) -> None:
        self.session.commit_pending_input()
        self.session.group_ageing_requested.emit(self.group_years_box.value())

    def _create_method_section(self) -> Section:
        self.method_choice = ChoiceControl({name: method.label for name, method in AGEING_METHODS.items()})
        self.method_choice.setToolTip("Lifespan gives the best pictures. The other three are Hunter and Tiddeman's")
        self.method_choice.value_selected.connect(lambda method: self._commit_settings("Ageing method", method=method))
        self.variant_choice = ChoiceControl(dict(enumerate(variant.name for variant in VARIANTS)))
        self.variant_choice.setToolTip("No one can tell which way a face will age. These are all plausible")
        self.variant_choice.value_selected.connect(lambda variant: self._commit_settings("Variant", variant=variant))
        self.coverage_warning = NoteLabel(is_warning=True)
        section = Section("How")
        section.add_widget(self.method_choice, "Method")
        section.add_widget(self.variant_choice, "Variant")
        section.add_widget(self.coverage_warning)
        self.strength_sliders: dict[str, Slider] = {}
        for name, (label, tooltip) in _STRENGTH_LABELS.items():
            self.strength_sliders[name] = Slider(label, 0, 100 * MAX_STRENGTH, unit="%", default=100, tooltip=tooltip)
            self.bind_slider(self.strength_sliders[name], label, partial(_replace_strength, name))
            section.add_widget(self.strength_sliders[name])
        show_methods_view = partial(self._shell.show_view, METHODS_VIEW_NAME)
        section.add_widget(
            create_button(
                "Compare the methods", show_methods_view, "mdi6.view-column-outline", "All four, side by side"
            )
        )
        return section

    def _create_model_section(self) -> Section:
        self.trajectory_plot, self.model_note = TrajectoryPlot(), NoteLabel()
        self.bundled_model_button = create_button(
            "Bundled", partial(self._commit_settings, "Ageing model", model=None), tooltip="Use FaceAge's own model"
        )
        load_button = create_button("Load…", self._show_model_dialog, tooltip="Use a model that you have trained")
        train_button = create_button(
            "Train…", self.show_training_dialog, tooltip="Learn ageing paths from your own photos"
        )
        return Section(
            "Ageing model (PLS)",
            self.trajectory_plot,
            self.model_note,
            create_row(self.bundled_model_button, load_button, train_button),
            is_collapsed=True,
        )

    def _create_export_section(self) -> Section:
        strip_button = create_button(
            "Age strip…", self._show_strip_dialog, "mdi6.filmstrip", "This face from 2 to 90, in one picture"
        )
        video_button = create_button(
            "Film…", self._show_video_dialog, "mdi6.movie-open-outline", "An MP4 or GIF of ageing and turning"
        )
        return Section("Export", create_row(strip_button, video_button))

    @override
    def show_visit(self, visit: Visit) -> None:
        if visit.reconstruction is None:
            return
        self.group_section.setVisible(len(list_faces(self.session.project)) > 1)
        age, estimate = visit.age, visit.reconstruction.age_estimate
        present = age.present or estimate.age
        self.target_slider.set_value(age.target or present)
        self.present_slider.set_value(present)
        self.reset_button.setEnabled(age.target is not None)
        self.sex_choice.set_value(age.sex or estimate.sex)
        self.estimate_note.setText(f"Estimated: about {estimate.age:.0f}, {_SEX_NAMES[estimate.sex]}.")
        self.method_choice.set_value(age.method)
        self.variant_choice.set_value(age.variant)
        for name, slider in self.strength_sliders.items():
            slider.set_value(100 * getattr(age, name))
        controls = {"variant": self.variant_choice, "sex": self.sex_choice, **self.strength_sliders}
        for name, control in controls.items():
            control.setEnabled(name in AGEING_METHODS[age.method].applicable_settings)
        self.bundled_model_button.setEnabled(age.model is not None)
        is_substituted = age.model is not None and self.session.models.is_substituted(age.model)
        remark = " (missing, so the bundled one is used)" if is_substituted else ""
        self.model_note.setText(f"Model: {Path(age.model).name}{remark}" if age.model else "")
        self.trajectory_plot.set_ages(present, age.target or present)

    @override
    def show_evaluation(self, evaluator: HeadEvaluator) -> None:
        age, transformer, present = evaluator.visit.age, evaluator.get_age_transformer(), evaluator.present_age
        method = age.method
        if self._plot_cache_key != (ref(transformer), method, present):
            self._plot_cache_key = ref(transformer), method, present
            self.trajectory_plot.set_trajectory(transformer.model, transformer.compute_trajectory(method, present))
        min_age, max_age = sorted([present, age.target or present])
        crossed_ranges = [
            (first, last)
            for first, last in transformer.model.find_cross_sectional_age_ranges()
            if first < max_age and last > min_age
        ]
        ranges_text = " and ".join(f"{first:.0f} to {last:.0f}" for first, last in crossed_ranges)
        is_uncovered = crossed_ranges and AGEING_METHODS[method].requires_longitudinal_data
        self.coverage_warning.setText(
            f"Too few people were followed from {ranges_text}, so prototypes stand in." if is_uncovered else ""
        )

    def _commit_settings(self, label: str, **settings: Any) -> None:
        self.session.commit_visit(label, _replace_age_settings(self.session.visit, **settings))

    def _show_model_dialog(self) -> None:
        if paths := dialogs.ask_open_paths(self, "Load an ageing model", MODEL_FILTER):
            self.load_model(paths[0])

    def load_model(self, path: Path) -> None:
        name = str(path.resolve())
        self.session.run_task(
            "Loading the model",
            lambda _: self.session.models.resolve_ageing_model(name),
            lambda _: self._commit_settings("Ageing model", model=name),
        )

    def show_training_dialog(self) -> None:
        if self.training_dialog is None:
            self.training_dialog = TrainingDialog(self.session, self.window())
            self.training_dialog.model_trained.connect(self.load_model)
        self.training_dialog.show()
        self.training_dialog.raise_()

    def _show_rating_dialog(self) -> None:
        from faceage_gui.ui.ageing.rating_dialog import RatingDialog
        from faceage_gui.workflows.ratings import Stimulus, read_stimuli

        def show_dialog(stimuli: list[Stimulus]) -> None:
            dialog = RatingDialog(self.session, self.window(), paths[0].parent, stimuli)
            dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
            dialog.showMaximized()

        if paths := dialogs.ask_open_paths(self, "Choose a list of faces to rate (stimuli.csv)", MANIFEST_FILTER):
            self.session.run_task("Reading the list", lambda _: read_stimuli(paths[0]), show_dialog, is_persistent=True)

    def _show_strip_dialog(self) -> None:
        name = f"{self.session.visit.name}-ages.png"
        if path := dialogs.ask_save_path(self, "Export: Age strip", name, "PNG (*.png);;JPEG (*.jpg *.jpeg)"):
            self.export_age_series(path)

    def _show_video_dialog(self) -> None:
        name = f"{self.session.visit.name}-ageing.mp4"
        if path := dialogs.ask_save_path(self, "Export: Ageing film", name, "MP4 (*.mp4);;GIF (*.gif)"):
            self.export_age_series(path)

    def export_age_series(self, path: Path) -> None:
        """Export a video or an image strip, according to the extension of `path`."""
        from faceage_gui.workflows.exports import export_age_series

        self.session.run_export(path, export_age_series)


def _replace_strength(name: str, visit: Visit, percent: float) -> Visit:
    return _replace_age_settings(visit, **{name: percent / 100})
