"""Training of the face-parsing network: a DINOv2 teacher, distilled into a MobileNetV3."""
