"""Where a neural model runs."""

from typing import Any

from evalstore.errors import UsageError


def chosen(name: str | None) -> Any:
    """PyTorch's device of that name, or else the accelerator that it finds, or the CPU."""
    try:
        import torch
    except ImportError:
        raise UsageError('A neural model needs pip install "evalstore[neural]".') from None

    if name is None:
        return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).partition("\n")[0][:200]
        raise UsageError(
            f'--device cannot be "{name}" here. Use cpu, cuda, cuda:1 or mps. The cause: {cause}'
        ) from None
