"""A GRU over packed sequences whose inputs are rows of already projected tables."""

from typing import Any

import torch
from torch import Tensor


class PackedGRU(torch.autograd.Function):
    """The recurrence of `nn.GRU`, which cannot take projected inputs.

    Step t advances the first `sizes[t]` rows of `initial`. Its input is the sum of its rows of
    `tables` [n, 3 * width], whose blocks are the reset gate, the update gate and the proposal. The
    result is `initial` followed by every step's states.

    The backward pass is written out, and each gate is a tensor of its own, because at these sizes
    autograd's bookkeeping and strided arithmetic cost as much as the matrix products.
    """

    @staticmethod
    def forward(
        ctx: Any,
        initial: Tensor,
        from_zero: bool,
        weight: Tensor,
        hidden_bias: Tensor,
        sizes: list[int],
        indices: list[Tensor],
        *tables: Tensor,
    ) -> Tensor:
        rows, width = initial.shape
        states = initial.new_empty(rows + sum(sizes), width)
        states[:rows] = initial
        blocks = [[block.contiguous() for block in table.chunk(3, 1)] for table in tables]
        reset_weight, update_weight, recall_weight = weight.T.contiguous().chunk(3, 1)
        sizes = sizes or [0]
        step_indices = zip(*(index.split(sizes) for index in indices), strict=True)
        previous, ctx.steps = initial, []
        for step, (state, index) in enumerate(
            zip(states[rows:].split(sizes), step_indices, strict=True)
        ):
            reset, update, proposal = (block.index_select(0, index[0]) for block in blocks[0])
            for table, more in zip(blocks[1:], index[1:], strict=True):
                for gate, block in zip((reset, update, proposal), table, strict=True):
                    gate += block.index_select(0, more)
            previous = previous[: len(state)]
            if step or not from_zero:
                reset.addmm_(previous, reset_weight)
                update.addmm_(previous, update_weight)
                recall = torch.addmm(hidden_bias, previous, recall_weight).mul_(reset.sigmoid_())
            else:
                recall = hidden_bias * reset.sigmoid_()
            # tanh(x) = 2 sigmoid(2x) - 1, and torch's sigmoid is three times as fast as its tanh.
            proposal.add_(recall).mul_(2).sigmoid_().mul_(2).sub_(1)
            previous = torch.lerp(proposal, previous, update.sigmoid_(), out=state)
            ctx.steps.append((reset, update, recall, proposal))
        ctx.layout = (from_zero, sizes, indices, [len(table) for table in tables])
        ctx.save_for_backward(states, weight)
        return states

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        states, weight = ctx.saved_tensors
        from_zero, sizes, indices, table_rows = ctx.layout
        parts, width = [len(states) - sum(sizes), *sizes], states.shape[1]
        by_step = states.split(parts)
        d_states = grads[0].clone(memory_format=torch.contiguous_format).split(parts)
        d_inputs = states.new_empty(3, sum(sizes), width)
        d_weight, d_hidden_bias = torch.zeros_like(weight), states.new_zeros(width)
        weights = list(zip(weight.chunk(3), d_weight.chunk(3), strict=True))
        for step, d_input in reversed(list(enumerate(d_inputs.split(sizes, 1)))):
            reset, update, recall, proposal = ctx.steps[step]
            d_reset, d_update, d_proposal = d_input
            previous, d_previous = by_step[step][: len(reset)], d_states[step][: len(reset)]

            d_carried = d_states[step + 1] * update
            d_previous += d_carried
            d_new = d_states[step + 1].sub_(d_carried)
            torch.sub(previous, proposal, out=d_update).mul_(update).mul_(d_new)
            torch.ops.aten.tanh_backward.grad_input(d_new, proposal, grad_input=d_proposal)
            d_recall = d_proposal * reset
            torch.sub(d_proposal, d_recall, out=d_reset).mul_(recall)
            d_hidden_bias += d_recall.sum(0)
            if step or not from_zero:
                for d_gate, (block, d_block) in zip(
                    (d_reset, d_update, d_recall), weights, strict=True
                ):
                    d_previous.addmm_(d_gate, block)
                    d_block.addmm_(d_gate.T, previous)
        d_tables = [
            torch.cat([states.new_zeros(rows, width).index_add_(0, index, d) for d in d_inputs], 1)
            for rows, index in zip(table_rows, indices, strict=True)
        ]
        d_initial = None if from_zero else d_states[0]
        return d_initial, None, d_weight, d_hidden_bias, None, None, *d_tables
