"""The PyTorch `NetworkBackend`, and the optimiser that trains the skin networks."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from faceage_gui.core.ageing.networks import LEAKY_RELU_SLOPE
from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.errors import Progress

HAS_GPU = torch.cuda.is_available()
DEVICE = "cuda" if HAS_GPU else "cpu"
COMPUTE_DTYPE = torch.bfloat16 if HAS_GPU else torch.float32
_MIN_MUON_CHANNEL_COUNT = 17
_ADAM_BETAS, _MAX_GRADIENT_NORM = (0.9, 0.99), 1.0
_MUON_MOMENTUM, _MUON_GRADIENT_WEIGHT, _MUON_UPDATE_RMS, _WEIGHT_DECAY = 0.95, 0.05, 0.2, 0.1
_NEWTON_SCHULZ_STEP_COUNT = 5
_WARMUP_STEP_COUNT, _DECAY_SLOPE = 150, 1.5
_LOSS_SMOOTHING, _REPORT_INTERVAL_STEPS = 0.01, 500
_GRAPH_WARMUP_STEP_COUNT = 3


def apply_channels_first(operation: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
    """Apply `operation`, which expects (N, C, H, W), to `x` (N, H, W, C)."""
    return operation(x.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)


def convolve_3x3(x: Tensor, kernel: Tensor) -> Tensor:
    return apply_channels_first(
        lambda x: functional.conv2d(x, kernel.permute(3, 2, 0, 1), padding=1), x.to(COMPUTE_DTYPE)
    )


def sample_uniform(batch_size: int, low: float = 0.0, high: float = 1.0) -> Tensor:
    """Return (`batch_size`, 1, 1, 1) samples, uniform from `low` to `high`."""
    return low + (high - low) * torch.rand(batch_size, 1, 1, 1, device=DEVICE)


class TorchBackend:
    """A `NetworkBackend` that initialises each weight on first use."""

    convolve_3x3 = staticmethod(convolve_3x3)

    def __init__(self) -> None:
        self.weights: dict[str, Tensor] = {}

    def get_weight(self, name: str, shape: tuple[int, ...], std: float) -> Tensor:
        if name not in self.weights:
            self.weights[name] = (torch.randn(shape, device=DEVICE) * std).requires_grad_()
        return self.weights[name].to(COMPUTE_DTYPE)

    def leaky_relu(self, x: Tensor) -> Tensor:
        return functional.leaky_relu(x, LEAKY_RELU_SLOPE)

    def downsample_2x(self, x: Tensor) -> Tensor:
        return apply_channels_first(lambda x: functional.avg_pool2d(x, 2), x)

    def upsample_2x(self, x: Tensor) -> Tensor:
        return apply_channels_first(lambda x: functional.interpolate(x, scale_factor=2, mode="bilinear"), x)

    def export_weights(self) -> dict[str, FloatArray]:
        return {name: weight.detach().cpu().numpy() for name, weight in self.weights.items()}


def minimise_loss(
    compute_loss: Callable[[], Tensor],
    backend: TorchBackend,
    step_count: int,
    learning_rate: float,
    label: str,
    progress: Progress,
) -> None:
    """Optimise hidden kernels with Muon and other weights with Adam, with warm-up and linear decay to 0."""
    torch.manual_seed(0)
    compute_loss()  # initialises the weights
    weights = list(backend.weights.values())
    kernels = [weight for weight in weights if weight.ndim == 4 and min(weight.shape[2:]) >= _MIN_MUON_CHANNEL_COUNT]
    adam_weights = [weight for weight in weights if all(weight is not kernel for kernel in kernels)]
    momenta = [torch.zeros_like(kernel) for kernel in kernels]
    current_rate = torch.tensor(0.0, device=DEVICE)  # a tensor, so that it can change after graph capture
    adam = torch.optim.Adam(adam_weights, current_rate, _ADAM_BETAS, capturable=HAS_GPU, fused=HAS_GPU)

    def run_step() -> Tensor:
        for weight in weights:
            weight.grad = None
        loss = compute_loss()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(weights, _MAX_GRADIENT_NORM)
        adam.step()
        with torch.no_grad():
            for kernel, momentum in zip(kernels, momenta, strict=True):
                momentum.lerp_(kernel.grad, _MUON_GRADIENT_WEIGHT)
                update = _orthogonalise_matrix(kernel.grad.lerp(momentum, _MUON_MOMENTUM).flatten(0, 2))
                update = _MUON_UPDATE_RMS * len(update) ** 0.5 * update.view_as(kernel)
                kernel -= current_rate * (update + _WEIGHT_DECAY * kernel)
        return loss.detach()

    run_captured_step, mean_loss = _capture_graph(run_step), torch.zeros((), device=DEVICE)
    for step_index in range(step_count):
        schedule = min((step_index + 1) / _WARMUP_STEP_COUNT, 1, _DECAY_SLOPE * (1 - step_index / step_count))
        current_rate.fill_(learning_rate * schedule)
        mean_loss.lerp_(run_captured_step(), max(_LOSS_SMOOTHING, 1 / (step_index + 1)))
        if step_index % _REPORT_INTERVAL_STEPS == 0:
            progress(step_index / step_count, f"{label}: loss {mean_loss.item():.4f}")


def _orthogonalise_matrix(matrix: Tensor) -> Tensor:
    """Bring the singular values of the tall `matrix` near 1, by Jordan's Newton-Schulz iteration."""
    x = (matrix / (matrix.norm() + 1e-12)).to(COMPUTE_DTYPE)
    for _ in range(_NEWTON_SCHULZ_STEP_COUNT):
        gram = x.T @ x
        x = torch.addmm(x, x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), beta=3.4445)
    return x.float()


def _capture_graph(run_step: Callable[[], Tensor]) -> Callable[[], Tensor]:
    """Capture `run_step` as a CUDA graph if there is a GPU, because kernel launch overhead dominates it."""
    if not HAS_GPU:
        return run_step
    torch.backends.cudnn.benchmark = True
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(_GRAPH_WARMUP_STEP_COUNT):
            run_step()
    torch.cuda.current_stream().wait_stream(stream)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        loss = run_step()

    def replay_graph() -> Tensor:
        graph.replay()
        return loss

    return replay_graph
