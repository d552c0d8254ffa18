#!/bin/sh
# Adds the standalone application in this folder to the user's menu and ~/.local/bin. The folder stays where it is.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
data=${XDG_DATA_HOME:-$HOME/.local/share}
command=$HOME/.local/bin/faceage

mkdir -p "$HOME/.local/bin" "$data/applications" "$data/icons/hicolor/scalable/apps" "$data/mime/packages"
ln -sf "$here/faceage" "$command"
cp "$here/icon.svg" "$data/icons/hicolor/scalable/apps/faceage.svg"
cp "$here/faceage-mime.xml" "$data/mime/packages/faceage.xml"
# ~/.local/bin is not on every desktop's path.
{ grep -v '^Exec=' "$here/faceage.desktop"; printf 'Exec="%s" %%f\n' "$command"; } >"$data/applications/faceage.desktop"
update-mime-database "$data/mime" 2>/dev/null || true
update-desktop-database "$data/applications" 2>/dev/null || true
echo "FaceAge is in the applications menu, and at $command"
