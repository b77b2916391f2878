"""The step on a single GPU: forward, backward and update replayed as one CUDA graph."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import torch
from torch import nn

from causalbert.core.training.accelerate_step import AccelerateStep
from causalbert.core.training.processes import Processes
from causalbert.core.training.settings import Precision, TrainingSettings
from causalbert.core.training.step import Part, Terms


@dataclass(frozen=True)
class _Recording:
    graph: torch.cuda.CUDAGraph
    inputs: Sequence[Part]
    outputs: Terms


class GraphedStep(AccelerateStep):
    """A shape's first batch runs plainly, which compiles and warms up what it needs. Its second is recorded."""

    def __init__(
        self,
        model: nn.Module,
        settings: TrainingSettings,
        processes: Processes,
        precision: Precision,
        muon_multiplier: float | None = None,
    ) -> None:
        super().__init__(model, settings, processes, precision, muon_multiplier)
        self.recordings: dict[Hashable, _Recording | None] = {}
        self.stream = torch.cuda.Stream()
        # All graphs share their memory, which is safe because nothing in it is needed after a step.
        self.memory = torch.cuda.graph_pool_handle()
        self.most_tokens = 0

    def update(self, parts: Sequence[Part]) -> Terms:
        shape = tuple((part.batch.shape, part.counts) for part in parts)
        if shape not in self.recordings:
            tokens = sum(len(part.batch["ids"]) for part in parts)
            is_largest, self.most_tokens = tokens > self.most_tokens, max(tokens, self.most_tokens)
            if is_largest:
                self._forget_graphs()
            terms = self._warm_up(parts)
            self.recordings[shape] = self._record(parts) if is_largest else None
            return terms
        recording = self.recordings[shape] = self.recordings[shape] or self._record(parts)
        for held, part in zip(recording.inputs, parts, strict=True):
            for name, tensor in part.batch.tensors.items():
                held.batch[name].copy_(tensor)
        recording.graph.replay()
        return {name: value.clone() for name, value in recording.outputs.items()}

    def _forget_graphs(self) -> None:
        """A pool never shrinks, and its blocks serve only smaller requests. So the largest shape starts a new one."""
        torch.cuda.current_stream().synchronize()
        self.recordings = dict.fromkeys(self.recordings)
        self.memory = torch.cuda.graph_pool_handle()
        torch.cuda.empty_cache()

    def _warm_up(self, parts: Sequence[Part]) -> Terms:
        """On the stream that records, because cuBLAS sets up a workspace for each stream."""
        self.stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self.stream):
            terms = super().update(parts)
        torch.cuda.current_stream().wait_stream(self.stream)
        return terms

    def _record(self, parts: Sequence[Part]) -> _Recording:
        graph = torch.cuda.CUDAGraph()
        # The fused optimizer is the same either way. It refuses to be recorded without this, and warns if run with it.
        self._set_capturable(True)
        try:
            with torch.cuda.graph(graph, self.memory, self.stream, capture_error_mode="thread_local"):
                outputs = super().update(parts)
        except RuntimeError as error:
            error.add_note("This came from recording the step as a CUDA graph. --no-compile trains without.")
            raise
        self._set_capturable(False)
        return _Recording(graph, parts, outputs)

    def _set_capturable(self, capturable: bool) -> None:
        for group in self.adamw.param_groups:
            group["capturable"] = capturable
