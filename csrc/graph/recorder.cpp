#include "graph/recorder.h"

#include <algorithm>
#include <atomic>

#include "core/error.h"
#include "core/overlap.h"

namespace nk::graph {
namespace {

// A block's handle is an address that no process can map, with its number in the upper bits.
constexpr std::uintptr_t kFirstHandle = std::uintptr_t{1} << 62;
constexpr int kBlockBits = 40;
constexpr std::size_t kMostBlocks = std::size_t{1} << 21;
// Marks a view of capture number `block - kCaptureMark` until `finish` has made the blocks.
constexpr BlockId kCaptureMark = BlockId{1} << 31;

thread_local Recorder* innermost = nullptr;
std::atomic<std::uint64_t> traces_begun = 0;

void* handle_of(BlockId block) {
  return reinterpret_cast<void*>(kFirstHandle + (std::uintptr_t{block} << kBlockBits));
}

}  // namespace

Recorder::Recorder(std::optional<Device> device, bool uploads)
    : device_(device), uploads_(uploads), serial_(++traces_begun), outer_(innermost) {
  innermost = this;
}

Recorder::~Recorder() { innermost = outer_; }

Recorder* Recorder::active() {
  return innermost != nullptr && !innermost->is_paused_ ? innermost : nullptr;
}

Recorder::Pause::Pause(bool pause) : paused_(pause ? active() : nullptr) {
  if (paused_ != nullptr) paused_->is_paused_ = true;
}

Recorder::Pause::~Pause() {
  if (paused_ != nullptr) paused_->is_paused_ = false;
}

Device Recorder::place(Device device) {
  Recorder* recorder = active();
  if (recorder == nullptr) return device;
  if (!recorder->device_) recorder->device_ = device;
  if (device != recorder->device_ && !(recorder->uploads_ && device.is_cpu())) {
    fail<ValueError>("compile: arrays are on ", *recorder->device_, " and ", device,
                     ", but a compiled function runs on one device; move one with to_device() or "
                     "asarray(), or give compile() a device");
  }
  return *recorder->device_;
}

Array Recorder::stand_in(const View& view) const {
  if (graph_.blocks.size() > kMostBlocks || graph_.blocks[view.block].bytes >> kBlockBits != 0) {
    fail<MemoryError>("a trace holds at most ", kMostBlocks, " arrays, each under ",
                      byte_count_text(std::size_t{1} << kBlockBits));
  }
  return array_of(view, device(), {handle_of(view.block)}).traced(device(), token_);
}

std::vector<Array> Recorder::add_arguments(std::span<const Array> arrays) {
  const Regions found = find_regions(arrays);
  for (const Array& region : found.regions)
    graph_.blocks.push_back({Block::Role::argument, region.size()});
  std::vector<Array> stand_ins;
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    const Array& x = arrays[i];
    place(x.device());
    const auto [region, offset] = found.places[i];
    graph_.arguments.push_back(
        {static_cast<BlockId>(region), offset, x.dtype(), x.shape(), x.strides()});
    stand_ins.push_back(stand_in(graph_.arguments.back()));
  }
  return stand_ins;
}

Array Recorder::capture(const Array& array, bool outlives_calls, bool upload) {
  const Device device = upload && device_ ? *device_ : place(array.device());
  const bool is_known = std::ranges::any_of(captures_, [&](const Array& known) {
    return known.buffer().handle == array.buffer().handle && is_same_view(known, array) &&
           known.writable() == outlives_calls;
  });
  if (!is_known) captures_.push_back(outlives_calls ? array : array.read_only());
  return array.traced(device, token_);
}

Array Recorder::allocate(Device device, DType dtype, const Dims& shape, const Dims& strides) {
  place(device);
  return stand_in(
      {graph_.add_temporary(element_count(shape) * itemsize(dtype)), 0, dtype, shape, strides});
}

bool Recorder::fills_temporary(const Array& array) const {
  if (array.size() == 0 || !array.writable() || !array.is_dense()) return false;
  const View view = view_of(array);
  if (view.block >= kCaptureMark) return false;
  const Block& block = graph_.blocks[view.block];
  return block.role == Block::Role::temporary && block.bytes == array.nbytes();
}

std::uint32_t Recorder::add_symbol(const Symbol& symbol) {
  graph_.symbols.push_back(symbol);
  return static_cast<std::uint32_t>(graph_.symbols.size() - 1);
}

void Recorder::pin(std::uint64_t serial, const Pin& pin) {
  for (Recorder* recorder = innermost; recorder != nullptr; recorder = recorder->outer_) {
    std::vector<Pin>& pins = recorder->graph_.pins;
    if (recorder->serial_ == serial &&
        std::ranges::find(pins, pin.symbol, &Pin::symbol) == pins.end()) {
      pins.push_back(pin);
    }
  }
}

std::array<ScalarSource, 2> Recorder::draw(const std::shared_ptr<RandomStream>& stream,
                                           std::uint64_t blocks) {
  std::vector<StreamUse>& uses = graph_.streams;
  const auto index = static_cast<std::uint32_t>(
      std::ranges::find(uses, stream, &StreamUse::stream) - uses.begin());
  if (index == uses.size()) uses.push_back({stream});
  const std::uint64_t start = std::exchange(uses[index].blocks, uses[index].blocks + blocks);
  return {{{ScalarSource::Kind::counter_low, DType::uint32, index, start},
           {ScalarSource::Kind::counter_high, DType::uint32, index, start}}};
}

View Recorder::view_at(Buffer buffer, DType dtype, const Dims& shape, const Dims& strides) const {
  if (const auto handle = reinterpret_cast<std::uintptr_t>(buffer.handle); handle >= kFirstHandle) {
    return {static_cast<BlockId>((handle - kFirstHandle) >> kBlockBits), buffer.offset, dtype,
            shape, strides};
  }
  for (std::size_t i = captures_.size(); i-- > 0;) {
    const Array& capture = captures_[i];
    const Array first_byte(capture.device(), DType::uint8, {}, {}, buffer);
    if (capture.buffer().handle == buffer.handle && nk::may_overlap(capture, first_byte)) {
      return {static_cast<BlockId>(kCaptureMark + i), buffer.offset - capture.buffer().offset,
              dtype, shape, strides};
    }
  }
  fail<std::logic_error>("a trace met memory that it has not captured");
}

View Recorder::view_of(const Array& array) const {
  return view_at(array.buffer(), array.dtype(), array.shape(), array.strides());
}

void Recorder::record(const Operation& operation, std::span<const Buffer> outputs,
                      std::span<const Buffer> inputs, std::span<const ScalarSource> scalars) {
  const auto views = [this](const auto& operands, std::span<const Buffer> buffers) {
    std::vector<View> result;
    result.reserve(buffers.size());
    for (std::size_t i = 0; i < buffers.size(); ++i) {
      result.push_back(
          view_at(buffers[i], operands[i].dtype, operands[i].shape, operands[i].strides));
    }
    return result;
  };
  Node node{operation.kind,
            views(operation.outputs, outputs),
            views(operation.inputs, inputs),
            {scalars.begin(), scalars.end()}};
  for (const View& output : node.outputs) {
    if (output.block < kCaptureMark) continue;
    const Array& capture = captures_[output.block - kCaptureMark];
    if (!capture.writable()) {
      fail<TypeError>(
          "compile: a traced value cannot be written into a NumPy array; make the array with "
          "np.zeros_like or nk.zeros, pass it as an argument, or close over nk.asarray of it");
    }
    if (capture.device() != device()) {
      fail<TypeError>("compile: a function on ", device(),
                      " cannot write to an array on the cpu that it "
                      "closes over; pass the array as an argument, or move it to ",
                      device());
    }
  }
  graph_.nodes.push_back(std::move(node));
}

void Recorder::require(const Array& verdict, std::string message) {
  graph_.checks.push_back({view_of(verdict), std::move(message)});
}

void Recorder::place_captures() {
  const Regions found = find_regions(captures_);
  const auto first = static_cast<BlockId>(graph_.blocks.size());
  std::vector<std::shared_ptr<std::vector<Array>>> owners;
  for (const Array& region : found.regions) {
    owners.push_back(std::make_shared<std::vector<Array>>());
    graph_.contents.emplace(graph_.blocks.size(),
                            Array(region.device(), region.dtype(), region.shape(), region.strides(),
                                  region.buffer(), owners.back()));
    graph_.blocks.push_back({Block::Role::captured, region.size()});
  }
  for (std::size_t i = 0; i < captures_.size(); ++i)
    owners[found.places[i].region]->push_back(captures_[i]);

  const auto resolve = [&](View& view) {
    if (view.block < kCaptureMark) return;
    const auto [region, offset] = found.places[view.block - kCaptureMark];
    view.block = static_cast<BlockId>(first + region);
    view.offset += offset;
  };
  for (Node& node : graph_.nodes) {
    std::ranges::for_each(node.outputs, resolve);
    std::ranges::for_each(node.inputs, resolve);
  }
}

Graph Recorder::finish(std::span<const Array> results) {
  for (const Array& result : results) graph_.results.push_back(view_of(result));
  place_captures();
  return std::move(graph_);
}

}  // namespace nk::graph
