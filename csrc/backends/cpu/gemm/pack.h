#pragma once

#include "backends/cpu/gemm/group.h"
#include "backends/cpu/gemm/matrix.h"

// Packing absorbs strides and storage types, so that the microkernels meet neither.
namespace nk::cpu::NK_ISA {

template <class S>
void pack_rows(Rows<SumOf<S>> destination, Matrix<const S> source, std::int64_t rows,
               std::int64_t columns);

// Deals contiguous rows out to whole panels, each as wide as a tile.
template <class S>
void deal_rows(Rows<SumOf<S>> first_panel, std::int64_t panel_step, Rows<const S> source,
               std::int64_t rows, std::int64_t columns);

// Fills `scratch` with panels as wide as a tile, and pads the last vector of the edge with zeros.
template <class S>
Panels<SumOf<S>> pack_panels(SumOf<S>* scratch, Matrix<const S> source, std::int64_t depth,
                             std::int64_t columns);

}  // namespace nk::cpu::NK_ISA
