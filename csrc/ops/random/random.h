#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "core/array.h"
#include "ops/value.h"

namespace nk {

class Expression;
struct RandomStream;
struct Term;

// Internal: where a stream of random words starts, as the scalars of a Random operation.
using PhiloxState = std::array<graph::ScalarSource, 6>;

// What to draw into. Without a shape, that of `out`, else that of the parameters.
struct Draw {
  std::optional<Dims> shape;
  DType dtype = DType::float32;
  Out out;
};

// Philox4x32-10. The seed's low half is the key, and its high half the counter's high half; the
// counter's low half counts the blocks used. A seed gives the same stream on every device, and
// threads may share a generator. docs/random.md gives the mapping from words to numbers, which is
// fixed. A draw that is refused uses none of the stream.
class Generator {
 public:
  explicit Generator(std::uint64_t seed_low, std::uint64_t seed_high = 0, Device device = kCpu);

  Device device() const { return device_; }

  // In [0, 1).
  Array random(const Draw& draw);
  // In [low, high).
  Array uniform(const Value& low, const Value& high, const Draw& draw);
  Array normal(const Value& mean, const Value& deviation, const Draw& draw);
  // In [low, high), or with `endpoint` in [low, high].
  Array integers(const Scalar& low, const Scalar& high, bool endpoint, const Draw& draw);
  // 1 with the given probability, else 0.
  Array bernoulli(const Value& probability, const Draw& draw);

  // Internal from here on.

  // Its seed and position.
  RandomStream& stream() const { return *stream_; }
  // Takes the whole blocks that hold `words` words for each of `elements`, and says where they
  // start.
  PhiloxState advance(std::int64_t elements, int words);

 private:
  using Words = SmallVector<Term, 4>;
  using Formula = std::function<Term(Expression&, const Words&)>;

  Array generate(std::string_view op, const Draw& draw,
                 std::initializer_list<const Value*> parameters, std::uint8_t words,
                 const Formula& formula);

  std::shared_ptr<RandomStream> stream_;
  Device device_;
};

}  // namespace nk
