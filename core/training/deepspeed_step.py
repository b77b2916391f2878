"""The step under DeepSpeed ZeRO 1, 2 or 3."""

import math
import os
import shutil
from collections.abc import Sequence
from typing import Any

import torch
from accelerate import Accelerator
from deepspeed import ops
from deepspeed import utils as zero
from torch import Tensor, nn

from causalbert.core.encoder.model import LastLayer
from causalbert.core.encoder.packing import Packed
from causalbert.core.errors import SettingsError
from causalbert.core.progress import say
from causalbert.core.training.optimizer import MOMENTS, adamw, create_moments
from causalbert.core.training.processes import Processes
from causalbert.core.training.settings import Precision, TrainingSettings
from causalbert.core.training.step import Part, State, Terms, add_terms


class DeepSpeedStep:
    def __init__(
        self, model: nn.Module, settings: TrainingSettings, processes: Processes, precision: Precision, example: Packed
    ) -> None:
        self.processes, self.precision = processes, precision
        self.rehearsal = [Part(example, counts=False)] * settings.accumulation
        self.trained = {name: weight for name, weight in model.named_parameters() if weight.requires_grad}
        # DeepSpeed keeps no fp32 copy of a weight that it does not train.
        self.frozen = {name: one.detach().clone() for name, one in model.named_parameters() if not one.requires_grad}
        if processes.device.type == "cpu":
            _do_without_missing_compiler()
        accelerator = Accelerator(mixed_precision="no" if precision == "fp32" else precision)
        accelerator.gradient_accumulation_steps = settings.accumulation
        if accelerator.state.deepspeed_plugin is None:
            raise SettingsError("Accelerate turns DeepSpeed off for --cpu and ACCELERATE_USE_CPU. Leave those out.")
        _configure(accelerator.state.deepspeed_plugin.deepspeed_config, settings, precision)
        # ZeRO-3 gathers a module's weights when it is called, and the last layer reads its parts' weights directly.
        zero.set_z3_leaf_modules(model, [LastLayer], raise_if_not_found=False)
        # Accelerate works out "auto" bucket sizes from `model.config`.
        vars(model)["config"] = next(module.config for module in model.modules() if hasattr(module, "config"))
        self.engine, _ = accelerator.prepare(model, adamw(model, settings.weight_decay))
        # ZeRO 1 and 2 index the moments once the first parameter group has stepped, and would miss the second's.
        create_moments(self.engine.basic_optimizer)
        if precision == "fp16":  # the loop ends a diverged run itself, with advice
            self.engine.optimizer.loss_scaler.raise_error_at_min_scale = False

    def train(self, parts: Sequence[Part], learning_rate: float) -> Terms:
        for group in self.engine.optimizer.param_groups:
            group["lr"] = learning_rate * group["rate_multiplier"]
        total: Terms = {}
        for part in parts:
            terms = self.infer(part.batch)
            # DeepSpeed averages over processes and passes, and it is the sum that is the batch's gradient.
            self.engine.backward(terms["loss"] * (self.processes.count * len(parts) * part.counts))
            self.engine.step()
            total = add_terms(total, terms, part)
        norm = math.inf if self.engine.optimizer.overflow else float(self.engine.get_global_grad_norm())
        return total | {"grad_norm": torch.tensor(norm, device=self.processes.device)}

    def infer(self, batch: Packed) -> Terms:
        terms: Terms = self.engine(batch.to(self.processes.device))
        return terms

    def state(self) -> State:
        weights, moments = dict(self.frozen), {}
        for name, weight in self.trained.items():
            weights[name] = self._keep(zero.safe_get_full_fp32_param(weight))
            for moment in MOMENTS:
                moments[f"{moment}/{name}"] = self._keep(zero.safe_get_full_optimizer_state(weight, moment))
        updates = int(next(iter(self.engine.basic_optimizer.state.values()))["step"])
        loss_scale = float(self.engine.optimizer.loss_scale) if self.precision == "fp16" else None
        return State(weights, moments, updates, loss_scale)

    def restore(self, state: State) -> None:
        sharded = self.engine.zero_optimization_stage() == 3
        set_weight = zero.safe_set_local_fp32_param if sharded else zero.safe_set_full_fp32_param
        set_moment = zero.safe_set_local_optimizer_state if sharded else zero.safe_set_full_optimizer_state

        def ours(whole: Tensor) -> Tensor:
            """ZeRO-3's own setters for whole tensors fail where the processes do not divide the size."""
            if sharded:
                padded = nn.functional.pad(whole.flatten(), (0, -whole.numel() % self.processes.count))
                whole = padded.view(self.processes.count, -1)[self.processes.rank]
            return whole.to(self.processes.device)

        for name, weight in self.trained.items():
            set_weight(weight, ours(state.weights[name]))
        # A step that changes nothing copies the weights to their working precision, and makes the moments reachable.
        self.train(self.rehearsal, learning_rate=0.0)
        for name, weight in self.trained.items():
            for moment in MOMENTS:
                value = state.moments.get(f"{moment}/{name}", torch.zeros(state.weights[name].shape))
                set_moment(weight, ours(value), moment)
        for slot in self.engine.basic_optimizer.state.values():
            slot["step"].fill_(state.updates)
        if self.precision == "fp16" and state.loss_scale:
            self.engine.optimizer.loss_scaler.cur_scale = state.loss_scale

    def close(self) -> None:
        """Its hooks would keep every finished run's weights and moments on the device."""
        self.engine.destroy()

    def _keep(self, gathered: Tensor) -> Tensor:
        return gathered.detach().to("cpu", copy=True) if self.processes.is_first else torch.empty(0)


def _do_without_missing_compiler() -> None:
    """CPU processes talk through an extension that DeepSpeed builds on first use, and else through Gloo."""
    if not (shutil.which("ninja") and shutil.which(os.environ.get("CXX", "c++"))):
        ops.__compatible_ops__["deepspeed_shm_comm"] = False
        say("DeepSpeed communicates more slowly without g++ and ninja on the PATH (apt install g++ ninja-build).")


def _configure(config: dict[str, Any], settings: TrainingSettings, precision: Precision) -> None:
    """DeepSpeed's file says how to shard. What the update is, only our settings say."""
    for section in ("optimizer", "scheduler"):
        if section in config:
            raise SettingsError(f"Remove `{section}` from the DeepSpeed config. The run's own settings decide it.")
    if config["zero_optimization"].get("stage") not in (1, 2, 3):
        raise SettingsError("DeepSpeed needs ZeRO stage 1, 2 or 3 here. For no sharding, launch without DeepSpeed.")
    config.update(
        gradient_clipping=settings.max_grad_norm,
        gradient_accumulation_steps=settings.accumulation,
        train_micro_batch_size_per_gpu=1,  # one packed row
        train_batch_size="auto",
        # PyTorch's AdamW serves offloading too, so that the update is the same everywhere.
        zero_force_ds_cpu_optimizer=False,
    )
    config.setdefault("bf16", {}).update(enabled=precision == "bf16", check_grad_overflow=True)
    config.setdefault("fp16", {}).update(enabled=precision == "fp16", auto_cast=False)
