"""The standard views of clinical photography."""

from faceage_gui.core.geometry.camera import Pose

# Named for the visible side of the person: their right is visible when the nose points to the image's right.
STANDARD_VIEWS = {
    "Front": Pose(),
    "Right oblique": Pose(yaw=45),
    "Right profile": Pose(yaw=90),
    "Left oblique": Pose(yaw=-45),
    "Left profile": Pose(yaw=-90),
    "From below": Pose(pitch=45),
}
