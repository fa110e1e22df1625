#include "bindings/graphs/python_graph.h"

#include <algorithm>

#include "bindings/calls/argument.h"
#include "bindings/calls/numpy.h"
#include "bindings/compile/live_call.h"
#include "core/overlap.h"
#include "ops/arrays/copies.h"

namespace nk::python {
namespace {

bool has_little_work(const graph::Graph& graph) {
  constexpr std::int64_t kMostElementsWithGil = 1 << 14;
  std::int64_t elements = 0;
  for (const graph::Node& node : graph.nodes) {
    elements += std::max(node.outputs[0].size(), node.inputs.empty() ? 0 : node.inputs[0].size());
    if (elements > kMostElementsWithGil) return false;
  }
  return true;
}

// Whether `find_regions` would give each a region of its own, which this finds much sooner.
bool lie_apart(std::span<const Array> arrays) {
  SmallVector<AddressRange, 32> ranges;
  for (const Array& x : arrays.size() > 1 ? arrays : std::span<const Array>()) {
    if (x.size() > 0) ranges.push_back(range_of(x));
  }
  std::ranges::sort(ranges, [](const AddressRange& a, const AddressRange& b) {
    return a.start.space != b.start.space ? a.start.space < b.start.space
                                          : a.start.position < b.start.position;
  });
  return std::ranges::adjacent_find(ranges, &AddressRange::meets) == ranges.end();
}

}  // namespace

CallArrays::CallArrays(py::handle objects) {
  for (const py::handle object : objects) add(object);
}

void CallArrays::add(py::handle object) {
  if (ArrayObject* ours = as_array_object(object)) {
    // Not captured, even while tracing: the trace is to take it as an argument.
    const graph::Recorder::Pause pause;
    const Array& array = admit_to_call(*ours);
    array.is_traced() ? arrays.push_back(admit("compile", *ours)) : arrays.push_back(array);
    roles.push_back(ours->role);
    return;
  }
  const py::object ndarray = to_ndarray("compile", object);
  std::optional<Array> view = borrow("compile", ndarray);
  if (!view) {
    mended.push_back({arrays.size(), ndarray, native_copy(ndarray)});
    view = borrow("compile", mended.back().native);
    if (!ndarray.attr("flags").attr("writeable").cast<bool>()) view = view->read_only();
  }
  arrays.emplace_back(std::move(view).value());
  roles.push_back({.is_stand_in = true});
}

CallArrays::Layout CallArrays::layout() const {
  const Regions found = lie_apart(arrays) ? Regions() : find_regions(arrays);
  Layout key;
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    const Array& x = arrays[i];
    key.push_back(static_cast<int>(x.dtype()) | static_cast<int>(x.device().kind) << 8 |
                  int{roles[i].is_stand_in} << 12 | int{roles[i].is_scalar} << 13 |
                  x.device().index << 16);
    key.push_back(static_cast<std::int64_t>(x.ndim()));
    for (std::size_t axis = 0; axis < x.ndim(); ++axis) {
      key.push_back(x.shape()[axis]);
      key.push_back(x.shape()[axis] > 1 ? x.strides()[axis] : 0);
    }
    if (found.regions.size() == found.places.size()) continue;
    key.push_back(static_cast<std::int64_t>(found.places[i].region));
    key.push_back(found.places[i].offset);
    key.push_back(x.writable() ? 1 : 0);
  }
  return key;
}

PythonGraph::PythonGraph(graph::Graph graph, Device device, bool keeps_results,
                         std::vector<bool> is_scalar, std::shared_ptr<Constants> constants)
    : Executable(std::move(graph), device, std::move(constants)),
      keeps_results(keeps_results),
      is_scalar(std::move(is_scalar)),
      keeps_gil(device.is_cpu() && has_little_work(optimized())) {}

py::object PythonGraph::call(const CallArrays& given, std::size_t argument_count,
                             std::span<const py::handle> scalars) const {
  SmallVector<Scalar, 4> values;
  for (const py::handle scalar : scalars)
    values.push_back(Argument{"graph", "a scalar", scalar}.number());
  bool stays = keeps_results;
  bool gives_nk_arrays = keeps_results;
  for (std::size_t i = 0; i < argument_count; ++i) {
    if (given.roles[i].is_stand_in) continue;
    gives_nk_arrays = true;
    stays = stays || !given.arrays[i].device().is_cpu();
  }

  std::optional<std::vector<Array>> results;
  {
    const GilRelease release(!keeps_gil);
    results = run(given.arrays, values);
    const bool downloads = results && !stays && !device().is_cpu();
    for (Array& result : downloads ? std::span(*results) : std::span<Array>())
      result = to_device(result, kCpu);
  }
  if (!results) return py::none();
  for (const auto& [position, original, native] : given.mended) {
    if (writes_argument(position)) numpy().attr("copyto")(original, native);
  }
  py::list converted(results->size());
  for (std::size_t i = 0; i < results->size(); ++i) {
    Array& result = (*results)[i];
    const bool is_0d = result.ndim() == 0;
    if (gives_nk_arrays) {
      converted[i] =
          to_python(std::move(result), {.is_scalar = is_0d && (is_scalar.empty() || is_scalar[i])});
    } else {
      converted[i] =
          is_0d ? to_numpy_scalar(result.data<void>(), result.dtype()) : to_numpy(result);
    }
  }
  return converted;
}

}  // namespace nk::python
