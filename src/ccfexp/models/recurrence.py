"""A GRU over packed sequences whose inputs are already projected."""

from itertools import accumulate
from typing import Any

import torch
from torch import Tensor

aten = torch.ops.aten


class PackedGRU(torch.autograd.Function):
    """The recurrence of `nn.GRU`, which cannot take projected inputs.

    Step t advances the first `sizes[t]` rows of `initial`, and `inputs` [sum(sizes), 3 * width]
    holds the steps one after another. The result is `initial` followed by every step's states.
    The backward pass is written out because autograd spends most of its time on bookkeeping for
    tensors this small.
    """

    @staticmethod
    def forward(
        ctx: Any,
        inputs: Tensor,
        initial: Tensor,
        weight: Tensor,
        input_bias: Tensor,
        hidden_bias: Tensor,
        sizes: list[int],
    ) -> Tensor:
        rows, width = initial.shape
        states = initial.new_empty(rows + len(inputs), width)
        states[:rows] = initial
        gates = inputs[:, : 2 * width] + input_bias[: 2 * width]  # becomes [reset, update]
        proposals = inputs[:, 2 * width :] + input_bias[2 * width :]
        recalled = torch.empty_like(proposals)
        gate_weight, recall_weight = weight.T.split(2 * width, 1)
        previous = initial
        steps = (part.split(sizes) for part in (gates, proposals, recalled, states[rows:]))
        for gate, proposal, recall, state in zip(*steps, strict=True):
            previous = previous[: len(gate)]
            reset, update = gate.addmm_(previous, gate_weight).sigmoid_().chunk(2, 1)
            torch.addmm(hidden_bias, previous, recall_weight, out=recall)
            proposal.addcmul_(reset, recall).tanh_()
            previous = torch.lerp(proposal, previous, update, out=state)
        ctx.sizes = sizes
        ctx.save_for_backward(states, gates, proposals, recalled, weight)
        return states

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        states, gates, proposals, recalled, weight = ctx.saved_tensors
        sizes, width = ctx.sizes, states.shape[1]
        d_states = grads[0].clone(memory_format=torch.contiguous_format)
        rows = len(states) - len(gates)
        d_inputs = states.new_empty(len(gates), 3 * width)
        d_weight = torch.zeros_like(weight)
        d_hidden_bias = states.new_zeros(width)
        starts = [0, *accumulate([rows, *sizes])]
        for step, size in reversed(list(enumerate(sizes))):
            before = slice(starts[step], starts[step] + size)
            after = slice(starts[step + 1], starts[step + 1] + size)
            here = slice(after.start - rows, after.stop - rows)
            previous, d_state, proposal = states[before], d_states[after], proposals[here]
            reset, update = gates[here].chunk(2, 1)

            d_carried = d_state * update
            d_proposal = aten.tanh_backward(d_state - d_carried, proposal)
            d_step = d_inputs[here]
            d_reset, d_update, d_last = d_step.chunk(3, 1)
            # The last block holds the recall's gradient until the hidden weights have used it.
            torch.mul(d_proposal, reset, out=d_last)
            d_gate = d_last * recalled[here]
            torch.addcmul(d_gate, d_gate, reset, value=-1, out=d_reset)
            d_gate = d_carried * (previous - proposal)
            torch.addcmul(d_gate, d_gate, update, value=-1, out=d_update)

            d_states[before].add_(d_carried).addmm_(d_step, weight)
            d_weight.addmm_(d_step.T, previous)
            d_hidden_bias += d_last.sum(0)
            d_last.copy_(d_proposal)
        return d_inputs, d_states[:rows], d_weight, d_inputs.sum(0), d_hidden_bias, None
