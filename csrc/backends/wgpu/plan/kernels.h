#pragma once

#include "backends/wgpu/plan/plan.h"
#include "core/support/error.h"

namespace nk::wgpu {

// One for each kind of operation, each in a file of its own. The operands are normalized, and
// outputs come first.
void add_steps(Plan& plan, const Map& map, const Views& operands);
void add_steps(Plan& plan, const Reduce& reduce, const Views& operands);
void add_steps(Plan& plan, const Rows& rows, const Views& operands);
void add_steps(Plan& plan, const Softmax& softmax, const Views& operands);
void add_steps(Plan& plan, const Scan& scan, const Views& operands);
void add_steps(Plan& plan, const Sort& sort, const Views& operands);
void add_steps(Plan& plan, const Fourier& fourier, const Views& operands);
void add_steps(Plan& plan, const Gemm& gemm, const Views& operands);
void add_steps(Plan& plan, const Factorization& how, const Views& operands);
void add_steps(Plan& plan, const FusedGemm& fused, const Views& operands);
void add_steps(Plan& plan, const IndirectMap& map, const Views& operands);
void add_steps(Plan& plan, const Gather& gather, const Views& operands);
void add_steps(Plan& plan, const Scatter& scatter, const Views& operands);
void add_steps(Plan& plan, const Compact& compact, const Views& operands);
void add_steps(Plan& plan, const Search& search, const Views& operands);
void add_steps(Plan& plan, const Convolution& convolution, const Views& operands);
void add_steps(Plan& plan, const Attention& attention, const Views& operands);
void add_steps(Plan& plan, const Pooling& pooling, const Views& operands);
void add_steps(Plan& plan, const Random& random, const Views& operands);

}  // namespace nk::wgpu
