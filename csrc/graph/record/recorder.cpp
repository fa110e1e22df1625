#include "graph/record/recorder.h"

#include <algorithm>
#include <atomic>

#include "core/overlap.h"
#include "core/support/error.h"

namespace nk::graph {
namespace {

// A block's handle is an address that no process can map, with its number in the upper bits.
constexpr std::uintptr_t kFirstHandle = std::uintptr_t{1} << 62;
constexpr int kBlockBits = 40;
constexpr std::size_t kMostBlocks = std::size_t{1} << 21;
// Marks a view of capture number `block - kCaptureMark` until `finish` has made the blocks.
constexpr BlockId kCaptureMark = BlockId{1} << 31;

thread_local Recorder* innermost = nullptr;
// On all threads together. It spares an eager call the look-up of a thread-local variable.
std::atomic<int> recorder_count = 0;
std::atomic<std::uint64_t> traces_begun = 0;

void* handle_of(BlockId block) {
  return reinterpret_cast<void*>(kFirstHandle + (std::uintptr_t{block} << kBlockBits));
}

}  // namespace

Recorder::Recorder(std::optional<Device> device, bool uploads, std::size_t most_nodes)
    : device_(device),
      uploads_(uploads),
      most_nodes_(most_nodes),
      serial_(++traces_begun),
      outer_(innermost) {
  innermost = this;
  ++recorder_count;
}

Recorder::~Recorder() {
  --recorder_count;
  innermost = outer_;
}

Recorder* Recorder::active() {
  if (recorder_count.load(std::memory_order_relaxed) == 0) return nullptr;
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
    recorder->note_obstacle(text("it uses arrays on ", *recorder->device_, " and ", device));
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
  const std::size_t first = graph_.blocks.size();
  for (const Array& region : found.regions)
    graph_.blocks.push_back({Block::Role::argument, region.size()});
  std::vector<Array> stand_ins;
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    const Array& x = arrays[i];
    place(x.device());
    const auto [region, offset] = found.places[i];
    graph_.arguments.push_back(
        {static_cast<BlockId>(first + region), offset, x.dtype(), x.shape(), x.strides()});
    stand_ins.push_back(stand_in(graph_.arguments.back()));
  }
  return stand_ins;
}

Array Recorder::capture(const Array& array, bool outlives_calls, bool upload) {
  const Device device = upload && device_ ? *device_ : place(array.device());
  const auto [first, last] = captures_by_handle_.equal_range(array.buffer().handle);
  const bool is_known = std::any_of(first, last, [&](const auto& entry) {
    const Capture& known = captures_[entry.second];
    return is_same_view(known.array, array) && known.outlives_calls == outlives_calls;
  });
  if (!is_known) {
    captures_by_handle_.emplace(array.buffer().handle, captures_.size());
    captures_.push_back({array, outlives_calls});
  }
  return array.traced(device, token_);
}

Array Recorder::add_constant(const Array& array) {
  place(kCpu);
  const auto block = static_cast<BlockId>(graph_.blocks.size());
  graph_.blocks.push_back({Block::Role::constant, array.nbytes()});
  graph_.contents.emplace(
      block, Array(kCpu, DType::uint8, {array.nbytes()}, {1}, array.buffer(), array.owner()));
  return stand_in({block, 0, array.dtype(), array.shape(), array.strides()}).read_only();
}

Array Recorder::allocate(Device device, DType dtype, const Dims& shape, const Dims& strides) {
  place(device);
  return stand_in(
      {graph_.add_temporary(element_count(shape) * itemsize(dtype)), 0, dtype, shape, strides});
}

bool Recorder::is_temporary(const Array& array) const {
  if (array.size() == 0) return false;
  const BlockId block = view_of(array).block;
  return block < kCaptureMark && graph_.blocks[block].role == Block::Role::temporary;
}

bool Recorder::fills_temporary(const Array& array) const {
  return array.writable() && array.is_dense() && is_temporary(array) &&
         graph_.blocks[view_of(array).block].bytes == array.nbytes();
}

std::uint32_t Recorder::add_symbol(const Symbol& symbol) {
  graph_.symbols.push_back(symbol);
  return static_cast<std::uint32_t>(graph_.symbols.size() - 1);
}

void Recorder::pin(std::uint64_t serial, const Pin& pin) {
  for (Recorder* recorder = innermost; recorder != nullptr; recorder = recorder->outer_) {
    if (recorder->serial_ == serial && recorder->pinned_.insert(pin.symbol).second)
      recorder->graph_.pins.push_back(pin);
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
  // Of those that hold the first element, the latest, since that is the one in hand.
  std::optional<std::size_t> found;
  const auto [first, last] = captures_by_handle_.equal_range(buffer.handle);
  for (const auto& [handle, i] : std::ranges::subrange(first, last)) {
    const Array& capture = captures_[i].array;
    if (nk::may_overlap(capture, Array(capture.device(), DType::uint8, {}, {}, buffer)))
      found = std::max(found.value_or(0), i);
  }
  if (!found) fail<std::logic_error>("a trace met memory that it has not captured");
  return {static_cast<BlockId>(kCaptureMark + *found),
          buffer.offset - captures_[*found].array.buffer().offset, dtype, shape, strides};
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
  if (graph_.nodes.size() >= most_nodes_)
    refuse(text("its trace is past the bound of ", most_nodes_, " operations"));
  for (const View& input : node.inputs) check_read(input);
  for (const View& output : node.outputs) check_write(output);
  graph_.nodes.push_back(std::move(node));
}

void Recorder::check_read(const View& input) {
  if (copied_views_.empty()) return;
  const auto found = copied_views_.find(input.block);
  if (found != copied_views_.end() && found->second.writes != writes_[found->second.source])
    refuse("it changes an array while holding a view of it whose index is a traced value");
}

void Recorder::check_write(const View& output) {
  if (!copied_views_.empty()) {
    if (copied_views_.contains(output.block))
      refuse("it writes through a view whose index is a traced value");
    if (const auto source = writes_.find(output.block); source != writes_.end()) ++source->second;
  }
  if (!lent_.empty() && lent_.contains(output.block))
    refuse("it changes an array whose memory it has shared with code that cannot be traced");
  if (output.block < kCaptureMark) return;
  const Capture& capture = captures_[output.block - kCaptureMark];
  if (!capture.outlives_calls) {
    refuse(
        "a traced value cannot be written into a NumPy array that is not traced; make the array "
        "with np.zeros, np.zeros_like or their kin, or pass it as an argument");
  }
  if (capture.array.device() != device()) {
    refuse(text("a graph on ", device(),
                " cannot write to an array on the cpu that it closes over; ",
                "pass the array as an argument, or move it to ", device()));
  }
}

void Recorder::note_copied_view(const Array& copy, const Array& source) {
  if (copy.size() == 0) return;
  const BlockId block = view_of(source).block;
  copied_views_[view_of(copy).block] = {block, writes_[block]};
}

Array Recorder::tag_reshape(const Array& source, const Array& result) {
  if (!owns(source) || source.size() == 0 || source.ndim() < 2) return result;
  const View view = view_of(source);
  if (view.block >= kCaptureMark || graph_.blocks[view.block].role != Block::Role::argument)
    return result;
  return result.traced(
      device(),
      {token_, &reshapes_.emplace_back(Reshape{view, view_of(result), reshape_behind(source)})});
}

Recorder::Reshape* Recorder::reshape_behind(const Array& array) const {
  if (array.owner() == token_ || !owns(array)) return nullptr;
  return static_cast<Reshape*>(array.owner().get());
}

void Recorder::note_output(const Array& output) {
  for (Reshape* reshape = reshape_behind(output); reshape != nullptr; reshape = reshape->earlier) {
    mark_write(*reshape);
    // A write to a copy reaches nothing before it.
    if (reshape->result.block != reshape->source.block) break;
  }
}

void Recorder::mark_write(Reshape& reshape) {
  auto& [source, result, earlier, is_marked] = reshape;
  if (std::exchange(is_marked, true)) return;
  const Map copy{cast_program(source.dtype, source.dtype)};
  View written = result;
  if (result.block != source.block) {
    written.block = graph_.add_temporary(graph_.blocks[result.block].bytes);
    const View whole{written.block, 0, source.dtype, source.shape,
                     contiguous_strides(source.shape)};
    graph_.nodes.push_back({copy, {whole}, {source}});
  }
  graph_.nodes.push_back({copy, {written}, {written}});
}

void Recorder::note_lent(const Array& array) {
  if (array.size() > 0) lent_.insert(view_of(array).block);
}

void Recorder::note_obstacle(const std::string& reason) {
  if (obstacle_.empty()) obstacle_ = reason;
}

void Recorder::refuse(const std::string& reason) {
  note_obstacle(reason);
  fail<TypeError>("compile: ", reason);
}

std::optional<Buffer> Recorder::fixed_memory(BlockId block, bool captures_are_frozen) const {
  if (block < kCaptureMark) {
    const auto constant = graph_.contents.find(block);
    if (constant == graph_.contents.end()) return std::nullopt;
    return constant->second.buffer();
  }
  const auto& [array, outlives_calls] = captures_[block - kCaptureMark];
  if (!array.device().is_cpu() || (outlives_calls && !captures_are_frozen)) return std::nullopt;
  return array.buffer();
}

void Recorder::require(const Array& verdict, std::string message) {
  graph_.checks.push_back({view_of(verdict), std::move(message)});
}

void Recorder::place_captures() {
  std::vector<Array> arrays;
  arrays.reserve(captures_.size());
  for (const Capture& capture : captures_) arrays.push_back(capture.array);
  const Regions found = find_regions(arrays);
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
    owners[found.places[i].region]->push_back(arrays[i]);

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

void Recorder::put_arguments_first() {
  const auto is_argument = [](const Block& block) { return block.role == Block::Role::argument; };
  if (std::ranges::is_partitioned(graph_.blocks, is_argument)) return;
  BlockId next_argument = 0;
  auto next_other = static_cast<BlockId>(std::ranges::count_if(graph_.blocks, is_argument));
  std::vector<BlockId> moved_to;
  moved_to.reserve(graph_.blocks.size());
  for (const Block& block : graph_.blocks)
    moved_to.push_back(is_argument(block) ? next_argument++ : next_other++);
  std::vector<Block> blocks(graph_.blocks.size());
  for (std::size_t id = 0; id < blocks.size(); ++id) blocks[moved_to[id]] = graph_.blocks[id];
  graph_.blocks = std::move(blocks);

  const auto move = [&](View& view) { view.block = moved_to[view.block]; };
  for (Node& node : graph_.nodes) {
    for_each_operand(node, move);
  }
  std::ranges::for_each(graph_.arguments, move);
  std::ranges::for_each(graph_.results, move);
  for (Check& check : graph_.checks) move(check.verdict);
  std::map<BlockId, Array> contents;
  for (const auto& [block, bytes] : graph_.contents) contents.emplace(moved_to[block], bytes);
  graph_.contents = std::move(contents);
}

Graph Recorder::finish(std::span<const Array> results) {
  for (const Array& result : results) check_read(graph_.results.emplace_back(view_of(result)));
  place_captures();
  put_arguments_first();
  return std::move(graph_);
}

}  // namespace nk::graph
