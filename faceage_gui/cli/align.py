"""faceage align"""

from faceage_gui.cli.average import PhotosArgument
from faceage_gui.cli.console import OutputOption, OverwriteOption, print_diagnostic, show_progress
from faceage_gui.cli.files import AutomaticOption
from faceage_gui.core.errors import FaceAgeError


def run_align(
    photos: PhotosArgument, output: OutputOption, automatic: AutomaticOption = False, overwrite: OverwriteOption = False
) -> None:
    """Procrustes-align a set, writing OUTPUT/<name>.png and .tem for each photo."""
    from faceage_gui.core.landmarks.morph import align_face
    from faceage_gui.io.outputs import OutputSet
    from faceage_gui.models.model_set import ModelSet
    from faceage_gui.workflows.averaging import (
        FaceSet,
        check_sidecar_is_unshared,
        list_source_paths,
        save_image_and_sidecar,
    )
    from faceage_gui.workflows.photo_directories import check_unique_stems, collect_photo_paths

    photos = collect_photo_paths(photos)
    check_unique_stems(photos)
    if any(photo.parent.resolve() == output.resolve() for photo in photos):
        raise FaceAgeError(f"{output}: holds the photos themselves; choose another directory")
    output_paths = [output / (photo.stem + suffix) for photo in photos for suffix in (".png", ".tem")]
    outputs = OutputSet(generated=output_paths, input_paths=list_source_paths(photos))
    outputs.check_paths(overwrite)
    for photo in photos:
        check_sidecar_is_unshared(output / f"{photo.stem}.png")
    with show_progress() as progress, outputs.record_writes():
        face_set = FaceSet.from_photos(ModelSet(), photos, automatic, progress)
        mean_shape, image_size = face_set.compute_mean_shape()
        for index, photo in enumerate(photos):
            progress(index / len(photos), f"Aligning {photo.name}")
            aligned = align_face(face_set.load_face(index), mean_shape, image_size)
            for warning in save_image_and_sidecar(output / f"{photo.stem}.png", aligned, face_set.scheme):
                print_diagnostic(warning)
