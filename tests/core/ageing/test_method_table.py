import subprocess
import sys


def test_method_table_and_settings_import_no_heavy_library():
    script = "import sys, faceage_gui.core.ageing.settings; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "faceage_gui.core.ageing.method_table" in modules
    assert not {"numba", "cv2"} & set(modules)
