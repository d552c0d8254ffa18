import numpy as np
import pytest

from faceage_gui.core.errors import FaceAgeError
from faceage_gui.io.landmark_files import read_landmarks

A, B, C, D, MISSING = [100, 250], [200, 252], [150, 190], [151, 140], [np.nan, np.nan]


def read_csv(tmp_path, text):
    """`text` has | for a line break."""
    (tmp_path / "a.csv").write_text(text.replace("|", "\n"), "utf-8")
    return read_landmarks(tmp_path / "a.csv")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x,y|100,250|,|150,190|,|,", [[A, MISSING, C]]),
        ("x,y|100,250|-,-|-999,-999|NA,NA", [[A, MISSING, MISSING, MISSING]]),
        ("index,x,y|0,100,250|,,|1,200,252|Total,300,502", [[A, B]]),
        ("file,x0,y0,x1,y1,x3,y3|a.jpg,100,250,200,252,151,140", [[A, B, MISSING, D]]),
        ("x,y,z|100,250,-3.5|200,252,-2.5", [[A, B]]),
        ("point,x_px,y_px|1,100,250|2,200,252", [[A, B]]),
        ("landmark_id,pos_x,pos_y|1,200,252|0,100,250", [[A, B]]),
        ("id,x,y,X (pixels),Y (pixels)|0,0.1,0.2,100,250|1,0.2,0.3,200,252", [[A, B]]),
        ("subject,name,x,y|anna,l,100,250|anna,r,200,252|ben,l,150,190|ben,r,151,140", [[A, B], [C, D]]),
        ("id,x,y|7,100,250|7,200,252|8,150,190|8,151,140", [[A, B], [C, D]]),
        ("name,point,x,y|anna,1,100,250|anna,2,200,252|ben,1,150,190|ben,2,151,140", [[A, B], [C, D]]),
        ("Patient ID,point,x,y|anna,1,100,250|,2,200,252|ben,1,150,190", [[A, B], [C, MISSING]]),
        ("image,name,x,y|a,r,200,252|b,l,100,250|b,r,150,190|c,R,151,140|c,l,200,252", [[MISSING, B], [A, C], [B, D]]),
        ("index,label,x,y|0,jaw,100,250|1,jaw,200,252|2,eye,150,190|3,eye,151,140", [[A, B, C, D]]),
        ("name,x,y|p1,100,250|p4,151,140|p2,200,252", [[A, B, MISSING, D]]),
        ("file,x0,y0,x1,y1|,-,-,-,-|a.jpg,100,250,200,252", [[A, B]]),
        ("x,y,visible|100,250,1|0,0,0|150,190,1", [[A, MISSING, C]]),
        ("x,y|100,250|0,0", [[A, [0, 0]]]),
        # R, pandas and ImageJ
        ('"","X","x","y"|"69",1,100,250|"70",2,200,252', [[A, B]]),
        ('"","V1","V2"|"1",100,250|"2",200,252', [[A, B]]),
        ('"","X1.X","X1.Y","X2.X","X2.Y"|"anna",100,250,200,252', [[A, B]]),
        (",0,1|0,100,250|1,200,252", [[A, B]]),
        ("0,1|100,250|200,252", [[A, B]]),
        (",file,x,y|0,a.jpg,100,250|1,a.jpg,200,252|2,b.jpg,150,190|3,b.jpg,151,140", [[A, B], [C, D]]),
        (" ,Label,X,Y|1,a.jpg:01,100,250|2,a.jpg:02,200,252|3,b.jpg:01,150,190|4,b.jpg:02,151,140", [[A, B], [C, D]]),
        (" ,Label,X,Y|1,,100,250|2,,200,252|3,Mean,150,251|4,SD,70,1|5,Min,100,250|6,Max,200,252", [[A, B]]),
        # Bounding boxes, failed detections and digit grouping
        ("file,x1,y1,x2,y2,eyeX,eyeY,noseX,noseY|a.jpg,1,1,300,300,100,250,200,252", [[A, B]]),
        ("frame,x_0,x_1,y_0,y_1|1,0,0,0,0|2,100,200,250,252", [[MISSING, MISSING], [A, B]]),
        ("x;y|1.300,5;250|1\u00a0200;2,25", [[[1300.5, 250], [1200, 2.25]]]),
    ],
)
def test_read_table_layouts(tmp_path, text, expected):
    np.testing.assert_array_equal([face.points for face in read_csv(tmp_path, text)], expected)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("file;x0;y0;x1;y1|a.jpg;101;220;1.300;221", "line 2: '1.300' is ambiguous"),
        ("x;y|220,5;1.300", "'1.300' is ambiguous"),
        ("x,y|0.27,0.48|0.5,0.79|0.73,0.48", "fractions"),
        ("x,y|-,-|1,2", "dashes is ambiguous"),
        ("image,n,name,x,y|a,1,l,1,2|a,2,r,3,4|b,1,r,5,6|b,2,l,7,8", "line 4: this number is 'r' here"),
        ("row,col|250,100|252,200", "names no columns x and y"),
        ("100,250,3|200,252,2", "three numbers a row are ambiguous"),
        ("n,x,y|36,100,250|37,200,252", "from 0 or from 1 is ambiguous"),
        ("x0,y0,x1,y1,x2|1,2,3,4,5", "point 2 has only one"),
        ("animal,x,y|a,1,2|a,3,4|b,5,6|b,7,8", "'animal' may separate faces"),
        ("animal,name,x,y|a,l,1,2|a,r,3,4|b,l,5,6|b,r,7,8", "line 4: point 'l' appears twice"),
        ("image,x,y|a,1,2|a,3,4|b,5,6", "1 rows do not match"),
    ],
)
def test_ambiguous_table_is_refused_with_cause(tmp_path, text, cause):
    with pytest.raises(FaceAgeError, match=cause):
        read_csv(tmp_path, text)


def test_openface_table_gives_only_its_68_image_points(tmp_path):
    cells = {"face": 0, "gaze_0_x": 0.1, "gaze_0_y": 0.1, "gaze_angle_x": 0.2, "gaze_angle_y": 0.2, "pose_Tx": 1}
    cells |= {f"eye_lmk_{axis}_{index}": 7 for axis in "xyXYZ" for index in range(56)}
    cells |= {f"{axis}_{index}": index + 100 * offset for offset, axis in enumerate("xyXYZ") for index in range(68)}
    (face,) = read_csv(tmp_path, f"{', '.join(cells)}|{', '.join(map(str, cells.values()))}")
    assert face.depth is None
    assert face.points.tolist() == [[index, index + 100] for index in range(68)]
