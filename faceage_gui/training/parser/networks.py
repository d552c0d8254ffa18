"""The teacher and the student. Both map normalised RGB (B, 3, H, W) to logits (B, CLASS_COUNT, H/2, W/2)."""

from collections.abc import Mapping, Sequence

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from faceage_gui.core.parsing.classes import CLASS_COUNT

TEACHER_WIDTH = 384
FEATURE_STRIDE = 16
"""The stride at which the student regresses the teacher's tokens."""

_PATCH_SIZE = 14
_TEACHER_STRIDE = 12  # input pixels per token; the input is enlarged to suit the patch size
_DECODED_BLOCKS = (2, 5, 8, 11)


def _create_convolution(inputs: int, outputs: int, kernel: int = 1, stride: int = 1, groups: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def _resize_features(features: Tensor, size: Sequence[int]) -> Tensor:
    return functional.interpolate(features, size=tuple(size), mode="bilinear")


class Decoder(nn.Module):
    """A top-down decoder over feature maps of `input_widths` channels, at strides 2, 4, 8 and so on."""

    def __init__(self, input_widths: Sequence[int], widths: Sequence[int], is_separable: bool) -> None:
        super().__init__()
        self.laterals = nn.ModuleList(_create_convolution(*pair) for pair in zip(input_widths, widths, strict=True))
        self.stages = nn.ModuleList(
            nn.Sequential(
                _create_convolution(
                    width, width, 5 if is_separable and level > 1 else 3, 1, width if is_separable else 1
                ),
                _create_convolution(width, widths[level - 1]) if level else nn.Conv2d(width, CLASS_COUNT, 1),
            )
            for level, width in enumerate(widths)
        )

    def forward(self, pyramid: Sequence[Tensor]) -> Tensor:
        output = self.stages[-1](self.laterals[-1](pyramid[-1]))
        for level in reversed(range(len(pyramid) - 1)):
            upsampled = functional.interpolate(output, scale_factor=2.0, mode="bilinear")
            output = self.stages[level](self.laterals[level](pyramid[level]) + upsampled.to(output.dtype))
        return output


class Student(nn.Module):
    """MobileNetV3-Large with a separable decoder; fully convolutional, for sides that are multiples of 32."""

    def __init__(self, backbone_weights: Mapping[str, Tensor] | None = None) -> None:
        super().__init__()
        backbone = timm.create_model("mobilenetv3_large_100", drop_path_rate=0.1)
        if backbone_weights is not None:
            backbone.load_state_dict(backbone_weights)
        self.encoder = nn.Sequential(backbone.conv_stem, backbone.bn1, *backbone.blocks[:6])
        self.decoder = Decoder((16, 24, 40, 112, 160), (16, 32, 64, 96, 128), is_separable=True)
        self.projection = nn.Conv2d(112 + 160, TEACHER_WIDTH, 1)

    def encode_pyramid(self, images: Tensor) -> list[Tensor]:
        """Return the feature maps at strides 2 to 32."""
        outputs = [images]
        for stage in self.encoder:
            outputs.append(stage(outputs[-1]))
        return [outputs[index] for index in (3, 4, 5, 7, 8)]

    def predict_tokens(self, pyramid: Sequence[Tensor]) -> Tensor:
        """Regress the teacher's tokens (B, TEACHER_WIDTH, H/16, W/16). Used only by the training loss."""
        return self.projection(torch.cat([pyramid[3], _resize_features(pyramid[4], pyramid[3].shape[2:])], dim=1))

    def forward(self, images: Tensor) -> Tensor:
        return self.decoder(self.encode_pyramid(images))


class Teacher(nn.Module):
    """DINOv2-Small, with a small convolutional branch that supplies edges to the decoder."""

    def __init__(self, backbone_weights: Mapping[str, Tensor] | None = None) -> None:
        super().__init__()
        self.encoder = timm.create_model("vit_small_patch14_dinov2", dynamic_img_size=True, drop_path_rate=0.1)
        if backbone_weights is not None:
            self.encoder.load_state_dict(_convert_dinov2_weights(backbone_weights))
        self.stride_2 = nn.Sequential(_create_convolution(3, 32, 3, 2), _create_convolution(32, 32, 3))
        self.stride_4 = nn.Sequential(_create_convolution(32, 64, 3, 2), _create_convolution(64, 64, 3))
        self.fusion = _create_convolution(len(_DECODED_BLOCKS) * TEACHER_WIDTH, 256)
        self.decoder = Decoder((32, 64, 256), (32, 64, 192), is_separable=False)

    def predict_with_tokens(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """Return the logits, and the last block's tokens (B, TEACHER_WIDTH, H/16, W/16)."""
        height, width = images.shape[2:]
        enlarged = _resize_features(images, [round(side / _TEACHER_STRIDE) * _PATCH_SIZE for side in (height, width)])
        tokens = self.encoder.forward_intermediates(
            enlarged, indices=list(_DECODED_BLOCKS), norm=True, intermediates_only=True
        )
        fused = self.fusion(torch.cat(tokens, dim=1).contiguous(memory_format=torch.channels_last))
        edges = self.stride_2(images)
        logits = self.decoder([edges, self.stride_4(edges), _resize_features(fused, (height // 8, width // 8))])
        last_tokens = tokens[-1].contiguous(memory_format=torch.channels_last)
        return logits, _resize_features(last_tokens, (height // FEATURE_STRIDE, width // FEATURE_STRIDE))

    def forward(self, images: Tensor) -> Tensor:
        return self.predict_with_tokens(images)[0]


def _convert_dinov2_weights(weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Rename a state dictionary from the layout of Transformers to that of timm."""
    converted = {"cls_token": weights["embeddings.cls_token"], "pos_embed": weights["embeddings.position_embeddings"]}
    layers = {"norm1": "norm1", "norm2": "norm2", "mlp.fc1": "mlp.fc1", "mlp.fc2": "mlp.fc2"}
    layers["attn.proj"] = "attention.output.dense"
    for kind in ("weight", "bias"):
        converted[f"patch_embed.proj.{kind}"] = weights[f"embeddings.patch_embeddings.projection.{kind}"]
        converted[f"norm.{kind}"] = weights[f"layernorm.{kind}"]
    for index in range(_DECODED_BLOCKS[-1] + 1):
        target, source = f"blocks.{index}", f"encoder.layer.{index}"
        for number in (1, 2):
            converted[f"{target}.ls{number}.gamma"] = weights[f"{source}.layer_scale{number}.lambda1"]
        for kind in ("weight", "bias"):
            converted |= {f"{target}.{new}.{kind}": weights[f"{source}.{old}.{kind}"] for new, old in layers.items()}
            parts = [weights[f"{source}.attention.attention.{part}.{kind}"] for part in ("query", "key", "value")]
            converted[f"{target}.attn.qkv.{kind}"] = torch.cat(parts)
    return converted
