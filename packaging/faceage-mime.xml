<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-faceage">
    <comment>FaceAge project</comment>
    <icon name="faceage"/>
    <glob pattern="*.faceage"/>
  </mime-type>
</mime-info>
