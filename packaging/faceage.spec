# The standalone application: `python3 packaging/bootstrap.py standalone` builds dist/FaceAge with this.
import shutil
import sys
from pathlib import Path

from PyInstaller.utils.hooks import collect_dynamic_libs, collect_submodules, copy_metadata

root = Path(SPECPATH).parent
icon = str(root / "resources/icon.png")

analysis = Analysis(
    [str(root / "faceage_gui/__main__.py")],
    pathex=[str(root)],
    binaries=[library for library in collect_dynamic_libs("ai_edge_litert") if "vendors" not in library[1]],
    # The metadata carries every library's licence.
    datas=[(str(root / "resources"), "faceage_gui/resources"), *copy_metadata("faceage-gui", recursive=True)],
    # Commands, panels and VTK's classes are imported by name, on first use.
    hiddenimports=[*collect_submodules("faceage_gui"), *collect_submodules("pyvista"), *collect_submodules("vtkmodules")],
    excludes=["hypothesis", "IPython", "mypy", "pytest", "tkinter", "torch"],
    # numba keys its cache of compiled kernels on their source files.
    module_collection_mode={"faceage_gui": "py"},
)
# The system's OpenGL drivers are built against its own copies of these, which may be newer than ours.
system_own = ("libstdc++.so", "libgcc_s.so", "libgbm.so", "libdrm.so", "libX11.so", "libX11-xcb.so", "libxcb-glx.so")
analysis.binaries = [entry for entry in analysis.binaries if not entry[0].startswith(system_own)]
modules = PYZ(analysis.pure)
programs = [EXE(modules, analysis.scripts, exclude_binaries=True, name="faceage", icon=icon)]
if sys.platform != "linux":  # where a program either has a console or has none
    programs.append(EXE(modules, analysis.scripts, exclude_binaries=True, name="faceage-window", icon=icon, console=False))
folder = COLLECT(*programs, analysis.binaries, analysis.datas, name="FaceAge")

beside = ["LICENSE", "docs/install.md"]
if sys.platform == "linux":
    beside += ["packaging/install.sh", "packaging/faceage.desktop", "packaging/faceage-mime.xml", "resources/icon.svg"]
for name in beside:
    shutil.copy(root / name, Path(DISTPATH, "FaceAge"))

if sys.platform == "darwin":
    plist = {"CFBundleExecutable": "faceage-window", "NSHighResolutionCapable": True, "LSBackgroundOnly": False}
    BUNDLE(folder, name="FaceAge.app", icon=icon, bundle_identifier="org.faceage.FaceAge", info_plist=plist)
