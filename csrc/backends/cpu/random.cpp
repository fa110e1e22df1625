#include "backends/cpu/kernels.h"
#include "backends/cpu/map_plan.h"

namespace nk::cpu {
namespace {

// A tile's words stay in the L1 cache, or in the L2 if the stream runs across the output's memory
// order. Both the runs and the output's rows can then be long.
constexpr std::int64_t kTileWords = 1 << 12;
constexpr std::int64_t kTransposedTileWords = 1 << 15;
constexpr std::int64_t kTransposedDrawRows = 128;
constexpr std::int64_t kBlockWords = 4;
// Roughly the time that a word takes, in additions.
constexpr std::int64_t kWordCost = 6;

// Tiles are cut as if the stream were one more input.
MapPlan plan_tiles(const Random& random, Operation operation) {
  operation.inputs.push_back({DType::uint32, operation.outputs[0].shape, random.positions});
  const std::int64_t words = random.positions.back() == 1 ? kTileWords : kTransposedTileWords;
  return {operation, words / random.words, kTransposedDrawRows};
}

// A tile's words are made in runs that are consecutive in the stream, and the program reads them
// from there as inputs.
class RandomKernel final : public Kernel {
 public:
  RandomKernel(const Random& random, const Operation& operation)
      : plan_(plan_tiles(random, operation)),
        shape_(operation.outputs[0].shape),
        positions_(random.positions),
        words_(random.words) {
    const std::int64_t row_step = plan_.row.axis == kNoAxis ? 0 : positions_[plan_.row.axis];
    runs_down_ = row_step == 1 && positions_.back() != 1;
    const TileAxis along = runs_down_ ? plan_.row : plan_.column;
    const TileAxis across = runs_down_ ? plan_.column : plan_.row;
    element_step_ = positions_[along.axis];
    line_step_ = runs_down_ ? positions_.back() : row_step;
    is_one_run_ =
        element_step_ == 1 && line_step_ == along.size && along.size == shape_[along.axis];

    // A run may start inside a block, whose earlier words then need room before it.
    element_pitch_ = element_step_ == 1 ? words_ : 2 * kBlockWords;
    line_pitch_ = along.size * element_pitch_ + (is_one_run_ ? 0 : kBlockWords);
    buffer_words_ = kLead + across.size * line_pitch_ + (kPhiloxBatch + 1) * kBlockWords;

    std::vector<TileLayout> layouts = plan_.layouts(operation);
    layouts.insert(layouts.end(), words_,
                   runs_down_ ? TileLayout{DType::uint32, element_pitch_, line_pitch_, true}
                              : TileLayout{DType::uint32, line_pitch_, element_pitch_, true});
    program_ = TileProgram(random.program, layouts, plan_.row.size, plan_.column.size);
    runs_ =
        Runs(plan_.grid.count(), element_count(shape_) * (program_.cost() + kWordCost * words_));
  }

  void launch(const Arguments& arguments) const override {
    const bool streaming = plan_.streams(arguments);
    runs_.share_out([&](std::int64_t first, std::int64_t last) {
      const Workspace buffer(buffer_words_ * sizeof(std::uint32_t));
      std::uint32_t* words = reinterpret_cast<std::uint32_t*>(buffer.data()) + kLead;
      TileRunner runner(program_, arguments.scalars, streaming);
      for (std::int64_t tile = first; tile < last; ++tile) {
        Addresses addresses = addresses_of(arguments);
        const TilePlace place = plan_.grid.locate(tile, addresses);
        make_words(words, arguments.scalars.data(), place);
        for (int i = 0; i < words_; ++i)
          addresses.push_back(reinterpret_cast<std::byte*>(words + i));
        runner.run(addresses.data(), place.rows, place.columns, place.position);
      }
    });
  }

 private:
  static constexpr std::int64_t kLead = kWidestVectorBytes / sizeof(std::uint32_t);

  std::int64_t stream_position(std::int64_t row_major) const {
    std::int64_t position = 0;
    for (std::size_t axis = shape_.size() - 1; axis > 0; --axis) {
      position += row_major % shape_[axis] * positions_[axis];
      row_major /= shape_[axis];
    }
    return position + row_major * positions_[0];
  }

  void make_words(std::uint32_t* words, const ScalarBits* state, const TilePlace& place) const {
    const auto make_run = [&](std::uint32_t* to, std::uint64_t position, std::int64_t count) {
      const std::uint64_t word = position * words_;
      const std::int64_t lead = word % kBlockWords;
      philox_(to - lead, state, word / kBlockWords, ceil_div(lead + count * words_, kBlockWords));
    };
    std::int64_t position = stream_position(place.position);
    const std::int64_t length = runs_down_ ? place.rows : place.columns;
    const std::int64_t lines = runs_down_ ? place.columns : place.rows;
    if (is_one_run_) return make_run(words, position, lines * length);
    const std::int64_t run = element_step_ == 1 ? length : 1;
    for (std::int64_t line = 0; line < lines; ++line, position += line_step_) {
      for (std::int64_t i = 0; i < length; i += run) {
        make_run(words + line * line_pitch_ + i * element_pitch_, position + i * element_step_,
                 run);
      }
    }
  }

  decltype(KernelSet::philox) philox_ = kernel_set().philox;
  MapPlan plan_;
  Dims shape_;
  Dims positions_;
  std::int64_t words_;
  // Whether a tile's lines are its columns.
  bool runs_down_;
  bool is_one_run_;
  // Steps are in the stream's positions, and pitches in the buffer's words.
  std::int64_t element_step_;
  std::int64_t line_step_;
  std::int64_t element_pitch_;
  std::int64_t line_pitch_;
  std::int64_t buffer_words_;
  TileProgram program_;
  Runs runs_;
};

}  // namespace

std::unique_ptr<Kernel> prepare_kernel(const Random& random, const Operation& operation) {
  return std::make_unique<RandomKernel>(random, operation);
}

}  // namespace nk::cpu
