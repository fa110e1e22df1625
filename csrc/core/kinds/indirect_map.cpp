#include "core/kinds/indirect_map.h"

#include <algorithm>

namespace nk {

std::vector<IndirectMap::Group> IndirectMap::groups() const {
  std::vector<Group> groups;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    if (sources[i].input == groups.size())
      groups.push_back({i, 0, sources[i].role == Source::Role::table});
    ++groups.back().count;
  }
  return groups;
}

std::vector<Dims> IndirectMap::cuts(ConstOperands operands) const {
  const Dims& shape = operands.outputs[0].shape;
  std::vector<Dims> cuts;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    // A piece ends where another begins, or with the axis.
    Dims& bounds = cuts.emplace_back(Dims{shape[axis]});
    for (const Source& source : sources) {
      const std::int64_t* place = std::ranges::lower_bound(bounds, source.origin[axis]);
      if (*place != source.origin[axis])
        bounds.insert_at(place - bounds.begin(), source.origin[axis]);
    }
  }
  return cuts;
}

std::int64_t IndirectMap::shift_of(std::size_t source, const Operand& piece) const {
  const Dims& origin = sources[source].origin;
  std::int64_t shift = 0;
  for (std::size_t axis = 0; axis < origin.size(); ++axis)
    shift -= origin[axis] * piece.strides[axis];
  return shift;
}

std::string IndirectMap::name() const {
  return may_fault() ? program.label("take") : Map{program}.name();
}

bool IndirectMap::may_fault() const {
  return std::ranges::count(sources, Source::Role::table, &Source::role) != 0;
}

void IndirectMap::normalize(MutableOperands operands) {
  struct Merged {
    Dims shape{1};
    Dims strides{0};
    Dims origin{0};
  };
  const std::vector<Operand*> all = pointers_to(operands);
  const std::size_t first_input = operands.outputs.size();
  const Dims shape = all[0]->shape;
  std::vector<Merged> merged(all.size());
  for (const std::int64_t axis : memory_order(shape, all[0]->strides)) {
    if (shape[axis] == 1) continue;
    // An axis that is cut can absorb those inside it, but cannot be absorbed.
    bool continues = true;
    for (std::size_t i = 0; continues && i < all.size(); ++i) {
      continues = all[i]->shape[axis] == shape[axis] &&
                  (merged[i].shape.back() == 1 ||
                   merged[i].strides.back() == all[i]->strides[axis] * shape[axis]);
    }
    const bool opens_axis = !continues && merged[0].shape.back() > 1;
    for (std::size_t i = 0; i < all.size(); ++i) {
      auto& [extents, strides, origin] = merged[i];
      if (opens_axis) {
        extents.push_back(1);
        strides.push_back(0);
        origin.push_back(0);
      }
      extents.back() *= all[i]->shape[axis];
      strides.back() = all[i]->strides[axis];
      if (i >= first_input)
        origin.back() = origin.back() * shape[axis] + sources[i - first_input].origin[axis];
    }
  }
  for (std::size_t i = 0; i < all.size(); ++i) {
    auto& [extents, strides, origin] = merged[i];
    if (all[i]->shape.size() > shape.size()) {
      extents.push_back(all[i]->shape.back());
      strides.push_back(all[i]->strides.back());
    }
    all[i]->shape = std::move(extents);
    all[i]->strides = std::move(strides);
    if (i >= first_input) sources[i - first_input].origin = std::move(origin);
  }
}

}  // namespace nk
