"""Named indices into the 478 face-mesh points. Pairs are ordered from the image's left to its right."""

POINT_COUNT = 478
PUPILS = [468, 473]
IRIS_CONTOURS = [[469, 470, 471, 472], [474, 475, 476, 477]]
OUTER_EYE_CORNERS = [33, 263]
INNER_EYE_CORNERS = [133, 362]
NOSE_TIP = 4
NASION = 168
SUBNASALE = 2
ALAE = [129, 358]
MOUTH_CORNERS = [61, 291]
LIP_CENTRES = [13, 14]
CHIN = 152
FOREHEAD = 10
EAR_FRONTS = [234, 454]
KEY_POINTS = [*PUPILS, NOSE_TIP, LIP_CENTRES[0], *EAR_FRONTS]  # the detector's six

# The lower lid from the outer corner to the inner one, then the upper lid from outside inwards.
EYELIDS = [
    [33, 7, 163, 144, 145, 153, 154, 155, 133, 246, 161, 160, 159, 158, 157, 173],
    [263, 249, 390, 373, 374, 380, 381, 382, 362, 466, 388, 387, 386, 385, 384, 398],
]
BROWS = [[70, 63, 105, 66, 107, 55, 65, 52, 53, 46], [300, 293, 334, 296, 336, 285, 295, 282, 283, 276]]

# Closed contours: from the left corner along the top, and back along the bottom.
OUTER_LIPS = [61, 185, 40, 39, 37, 0, 267, 269, 270, 409, 291, 375, 321, 405, 314, 17, 84, 181, 91, 146]
INNER_LIPS = [78, 191, 80, 81, 82, 13, 312, 311, 310, 415, 308, 324, 318, 402, 317, 14, 87, 178, 88, 95]

# Clockwise from the top of the forehead.
FACE_OVAL = [10, 338, 297, 332, 284, 251, 389, 356, 454, 323, 361, 288, 397, 365, 379, 378, 400, 377]
FACE_OVAL += [152, 148, 176, 149, 150, 136, 172, 58, 132, 93, 234, 127, 162, 21, 54, 103, 67, 109]
