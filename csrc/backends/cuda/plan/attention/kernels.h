#pragma once

#include "backends/cuda/plan/plan.h"
#include "backends/gpu/attention.h"

// A launch of each kernel of kernels_cuda/attention.
namespace nk::cuda {

KernelCall attention_tiles(const gpu::FusedAttention& fused, const gpu::AttentionTile& tile);
KernelCall attention_tensor_tiles(const gpu::FusedAttention& fused, const gpu::AttentionTile& tile);
KernelCall attention_gradients(const gpu::FusedGradients& fused, const gpu::GradientTile& tile);
KernelCall attention_tensor_gradients(const gpu::FusedGradients& fused,
                                      const gpu::GradientTile& tile);
KernelCall attention_rows(const gpu::FusedAttention& fused);
KernelCall attention_merge(const gpu::AttentionMerge& merge);
KernelCall attention_repair(const gpu::FusedAttention& fused, const View& log_totals);

}  // namespace nk::cuda
