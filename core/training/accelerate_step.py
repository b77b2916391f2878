"""The step on plain PyTorch: one CPU or GPU process, or several under DDP."""

from collections.abc import Sequence
from contextlib import nullcontext

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from torch import Tensor, nn

from causalbert.core.encoder.model import BaseEncoder
from causalbert.core.encoder.packing import Packed
from causalbert.core.encoder.weights import Weights
from causalbert.core.training.muon import Muon
from causalbert.core.training.optimizer import adamw, create_moments
from causalbert.core.training.processes import DTYPES, Processes, autocast
from causalbert.core.training.settings import Precision, TrainingSettings
from causalbert.core.training.step import Part, State, Terms, add_terms

# As in torch.amp.GradScaler, which would stop to wait for the GPU and so could not be graphed.
_FIRST_LOSS_SCALE = 2.0**16
_STEPS_TO_GROW_LOSS_SCALE = 2000


class AccelerateStep:
    """Nothing in an update waits for the device, so the host runs ahead and prepares the next batches."""

    def __init__(
        self,
        model: nn.Module,
        settings: TrainingSettings,
        processes: Processes,
        precision: Precision,
        muon_multiplier: float | None = None,
    ) -> None:
        self.settings, self.processes, self.precision = settings, processes, precision
        self.device = processes.device
        self.model = model.to(self.device)
        self.replica = self.model
        if processes.count > 1:
            # Some stock encoders hold weights that a plain text never reaches.
            is_stock = any(isinstance(module, BaseEncoder) and module.config.stock for module in model.modules())
            options = DistributedDataParallelKwargs(gradient_as_bucket_view=True, find_unused_parameters=is_stock)
            self.replica = Accelerator(mixed_precision="no", kwargs_handlers=[options]).prepare_model(self.model)
        self.loss_scale = torch.ones((), device=self.device)
        self.steps_at_loss_scale = torch.zeros((), dtype=torch.int64, device=self.device)
        self.trained = {name: weight for name, weight in model.named_parameters() if weight.requires_grad}
        muon = Muon(model, settings.weight_decay, muon_multiplier, DTYPES[precision]) if muon_multiplier else None
        self.adamw = adamw(model, settings.weight_decay, self.device, leave_out=muon.state if muon else frozenset())
        create_moments(self.adamw)
        self.optimizers = [self.adamw, muon] if muon else [self.adamw]

    def train(self, parts: Sequence[Part], learning_rate: float) -> Terms:
        for optimizer in self.optimizers:
            for group in optimizer.param_groups:
                group["lr"].fill_(learning_rate * group["rate_multiplier"])
        return self.update([Part(part.batch.to(self.device), part.counts) for part in parts])

    def update(self, parts: Sequence[Part]) -> Terms:
        """The whole of a step, for parts that are on the device."""
        total: Terms = {}
        for part in parts:
            defer_sum = isinstance(self.replica, nn.parallel.DistributedDataParallel) and part is not parts[-1]
            with self.replica.no_sync() if defer_sum else nullcontext():  # type: ignore[operator]
                with autocast(self.device, self.precision):
                    terms = self.replica(part.batch)
                # DDP averages the processes' gradients, and it is their sum that is the batch's.
                (terms["loss"] * (self.loss_scale * self.processes.count * part.counts)).backward()
            total = add_terms(total, terms, part)
        return total | {"grad_norm": self._apply_gradients()}

    def _apply_gradients(self) -> Tensor:
        gradients = [weight.grad for weight in self.trained.values() if weight.grad is not None]
        if self.device.type == "cpu":
            # The CPU's norm adds up in plain fp32, which is 0.1% off for a matrix of word embeddings.
            gradients = [gradient.norm(dim=-1) for gradient in gradients]
        norm = nn.utils.get_total_norm(gradients, foreach=True) / self.loss_scale
        is_finite = norm.isfinite()
        # The optimizers divide by `grad_scale` and skip on `found_inf`, which saves a pass for clipping.
        clipping = ((norm + 1e-6) / self.settings.max_grad_norm).clamp(min=1)
        for optimizer in self.optimizers:
            vars(optimizer).update(grad_scale=self.loss_scale * clipping, found_inf=(~is_finite).float())
            optimizer.step()
            vars(optimizer).update(grad_scale=None, found_inf=None)
            optimizer.zero_grad()
        if self.precision == "fp16":
            self.steps_at_loss_scale.add_(1).mul_(is_finite).remainder_(_STEPS_TO_GROW_LOSS_SCALE)
            self.loss_scale.mul_(torch.where(is_finite, 1.0 + (self.steps_at_loss_scale == 0), 0.5))
        return norm

    def infer(self, batch: Packed) -> Terms:
        with autocast(self.device, self.precision):
            terms: Terms = self.model(batch.to(self.device))
        return terms

    def state(self) -> State:
        return State(
            weights={name: weight.detach() for name, weight in self.model.named_parameters()},
            moments=self._moments(),
            updates=int(next(iter(self.adamw.state.values()))["step"]),
            loss_scale=float(self.loss_scale) if self.precision == "fp16" else None,
            steps_at_loss_scale=int(self.steps_at_loss_scale),
        )

    @torch.no_grad()
    def restore(self, state: State) -> None:
        """Copies in place, because CUDA graphs hold these tensors' addresses."""
        self.model.load_state_dict(state.weights)
        for slot in self.adamw.state.values():
            slot["step"].fill_(state.updates)
        for name, moment in self._moments().items():
            moment.copy_(state.moments.get(name, torch.zeros(())))
        if self.precision == "fp16":
            self.loss_scale.fill_(state.loss_scale or _FIRST_LOSS_SCALE)
            self.steps_at_loss_scale.fill_(state.steps_at_loss_scale)

    def close(self) -> None:
        pass

    def _moments(self) -> Weights:
        slots = {weight: slot for optimizer in self.optimizers for weight, slot in optimizer.state.items()}
        return {
            f"{moment}/{name}": value
            for name, weight in self.trained.items()
            for moment, value in slots[weight].items()
            if moment != "step"
        }
