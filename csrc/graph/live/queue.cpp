#include "graph/live/queue.h"

namespace nk::graph {
namespace {

// Past the first of these lengths, a stretch ends where its first operation comes again. Every
// stretch of a long loop then starts at the same point of the body, and so shares one plan.
constexpr std::size_t kUsualOperations = 64;
constexpr std::size_t kMostOperations = 384;
// Some tens of milliseconds, once fused. Ctrl-C is answered between stretches: cutting one short
// would leave arrays that the function has already stored without their values.
constexpr double kMostWorkOnCpu = 2e9;
constexpr double kMostWorkOnGpu = 1e11;

}  // namespace

void Queue::note_allocation(const std::shared_ptr<void>& block, std::int64_t bytes) {
  memory_at_[reinterpret_cast<std::uintptr_t>(block.get())] = stretch_.memories.size();
  stretch_.memories.push_back({block.get(), nullptr, block, bytes});
}

std::uint32_t Queue::memory_of(void* handle, const std::shared_ptr<void>& owner) {
  std::uint32_t& number = memory_at_[reinterpret_cast<std::uintptr_t>(handle)];
  // The address of a block that has died may since have gone to other memory.
  if (number == AddressMap::kAbsent ||
      (stretch_.memories[number].is_new() && stretch_.memories[number].watched.expired())) {
    number = stretch_.memories.size();
    stretch_.memories.push_back({handle, owner});
  }
  return number;
}

bool Queue::is_full_before(const Description& next) const {
  const std::size_t length = stretch_.entries.size();
  if (length == 0) return false;
  const Device device = plans_->context().device();
  // A chain of maps is one kernel, however large its arrays.
  const bool is_in_chain =
      length < kUsualOperations &&
      std::holds_alternative<Map>(stretch_.entries.back().description->operation.kind);
  return length >= kMostOperations ||
         (length >= kUsualOperations && stretch_.entries[0].description.get() == &next) ||
         (!is_in_chain && work_ >= (device.is_cpu() ? kMostWorkOnCpu : kMostWorkOnGpu));
}

void Queue::push(std::shared_ptr<const Description> description, const Submission& submission) {
  work_ += description->work;
  stretch_.entries.push_back({std::move(description),
                              static_cast<std::uint32_t>(stretch_.uses.size()),
                              static_cast<std::uint32_t>(stretch_.scalars.size()),
                              static_cast<std::uint32_t>(submission.scalars.size())});
  for (std::size_t i = 0; i < submission.owners.size(); ++i) {
    const Buffer buffer = submission.buffer(i);
    stretch_.uses.push_back({memory_of(buffer.handle, submission.owners[i]), buffer.offset});
  }
  for (const ScalarBits scalar : submission.scalars) stretch_.scalars.push_back(scalar);
}

bool Queue::writes_to(const std::byte* begin, const std::byte* end) const {
  for (const Stretch::Entry& entry : stretch_.entries) {
    for (std::size_t i = 0; i < entry.description->operation.outputs.size(); ++i) {
      const std::byte* first = stretch_.buffer_of(stretch_.uses[entry.first_use + i]).address();
      const Description::Span span = entry.description->spans[i];
      if (first + span.begin < end && begin < first + span.end) return true;
    }
  }
  return false;
}

std::size_t Queue::flush(std::int64_t variant) {
  if (stretch_.memories.empty()) return 0;
  const auto clear = [](Queue* queue) {
    queue->stretch_.clear();
    queue->memory_at_.clear();
    queue->work_ = 0;
  };
  const std::unique_ptr<Queue, decltype(clear)> clears_on_leaving(this);
  if (is_empty()) return 0;
  for (Stretch::Memory& memory : stretch_.memories) {
    if (memory.is_new()) memory.owner = memory.watched.lock();
  }
  if (stretch_.entries.size() == 1) {
    stretch_.run_unplanned(plans_->context());
    return 1;
  }
  pattern_.read(stretch_, plans_->context().device().kind, variant);
  return plans_->run(stretch_, pattern_);
}

}  // namespace nk::graph
