#include "ops/graphs/block_copies.h"

#include "ops/arrays/creation.h"
#include "ops/lowering/launch.h"

namespace nk {

Array new_block(std::int64_t bytes, Device device) { return empty({bytes}, DType::uint8, device); }

void copy_view(const Array& target, const graph::View& to, const Array& source,
               const graph::View& from) {
  // Not `assign`, which refuses sliding windows.
  Launch(Map{cast_program(to.dtype, to.dtype)})
      .output(array_of(to, target.device(), target.buffer()))
      .input(array_of(from, source.device(), source.buffer()))
      .run();
}

Array pack(const Array& block, const graph::Packing& packing) {
  Array packed = new_block(packing.bytes(), block.device());
  for (std::size_t i = 0; i < packing.pieces().size(); ++i)
    copy_view(packed, packing.places()[i], block, packing.pieces()[i]);
  return packed;
}

}  // namespace nk
