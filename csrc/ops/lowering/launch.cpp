#include "ops/lowering/launch.h"

#include "graph/record/recorder.h"
#include "ops/lowering/context.h"
#include "ops/lowering/precision.h"
#include "ops/lowering/shapes.h"

namespace nk {

Launch& Launch::output(const Array& array, const Dims& shape, const Dims& strides) {
  device_ = array.device();
  if (graph::Recorder* recorder = array.is_traced() ? graph::Recorder::active() : nullptr)
    recorder->note_output(array);
  operation_.outputs.emplace_back(array.dtype(), shape, strides);
  outputs_.push_back(array.buffer());
  if (live_ != nullptr) owners_.push_back(array.owner());
  return *this;
}

Launch& Launch::input(const Array& array, const Dims& shape, const Dims& strides) {
  operation_.inputs.emplace_back(array.dtype(), shape, strides);
  inputs_.push_back(array.buffer());
  if (live_ != nullptr) owners_.push_back(array.owner());
  return *this;
}

Launch& Launch::input(const Array& array, const Dims& shape) {
  if (array.shape() == shape) return input(array);
  return input(array, shape, broadcast_strides(array, shape));
}

Launch& Launch::scalar(const graph::ScalarSource& value) {
  scalars_.push_back(value);
  return *this;
}

Launch& Launch::blend(const Blend& blend) {
  const DType wide = compute_dtype(operation_.outputs[0].dtype);
  return scalar(blend.alpha.source(wide)).scalar(blend.beta.source(wide));
}

void Launch::run() {
  if (element_count(operation_.outputs[0].shape) == 0) return;
  if (!device_.is_cpu()) check_precision(device_, operation_);
  if (graph::Recorder* recorder = graph::Recorder::active()) {
    recorder->record(operation_, outputs_, inputs_, scalars_);
    return;
  }
  SmallVector<ScalarBits, 8> values;
  for (const graph::ScalarSource& scalar : scalars_) values.push_back({scalar.bits});
  if (live_ != nullptr && live_->device() == device_) {
    live_->submit({operation_, outputs_, inputs_, values, owners_});
    return;
  }
  context(device_).launch(operation_, outputs_, inputs_, values);
}

}  // namespace nk
