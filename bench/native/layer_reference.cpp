#include "layer_reference.h"

#include <array>
#include <cmath>

#include "ops/lowering/axis_views.h"
#include "reference.h"

namespace nk::bench::reference {
namespace {

constexpr double kEps = 1e-5;

// Calls visit(x, w, y) with the positions of each product's input, weight and output.
template <class Visit>
void for_each_tap(const Layer& layer, Visit visit) {
  const std::int64_t side = layer.output_side();
  const std::int64_t kernel = layer.kernel;
  const std::int64_t depth = layer.channels / layer.groups;
  const std::int64_t taps = depth * kernel * kernel;
  const std::int64_t outputs = element_count(layer.output());
  for (std::int64_t y = 0; y < outputs; ++y) {
    const std::int64_t image = y / (side * side) / layer.filters;
    const std::int64_t filter = y / (side * side) % layer.filters;
    const std::int64_t first_channel = filter / (layer.filters / layer.groups) * depth;
    for (std::int64_t tap = 0; tap < taps; ++tap) {
      const std::int64_t plane = image * layer.channels + first_channel + tap / (kernel * kernel);
      const std::int64_t row =
          y / side % side * layer.stride + tap / kernel % kernel - layer.padding();
      const std::int64_t column = y % side * layer.stride + tap % kernel - layer.padding();
      if (row < 0 || row >= layer.side || column < 0 || column >= layer.side) continue;
      visit((plane * layer.side + row) * layer.side + column, filter * taps + tap, y);
    }
  }
}

std::vector<std::int64_t> places_of_maxima(const Layer& layer, const Values& x) {
  std::vector<std::int64_t> places(element_count(layer.output()), -1);
  for_each_tap(layer, [&](auto in, auto, auto out) {
    if (places[out] < 0 || x[in] > x[places[out]]) places[out] = in;
  });
  return places;
}

Values averaging_filter(const Layer& layer) {
  Values w(element_count(layer.filter()), 1 / static_cast<double>(layer.kernel * layer.kernel));
  return w;
}

// value(position, channel) for each element of the layer's input.
template <class Function>
Values each_element(const Layer& layer, Function value) {
  Values result(element_count(layer.input()));
  for (std::int64_t i = 0; i < std::ssize(result); ++i) {
    result[i] = value(i, i / (layer.side * layer.side) % layer.channels);
  }
  return result;
}

Values channel_means(const Layer& layer, const Values& x) {
  Values means = channel_sums(layer, x);
  for (double& mean : means) mean /= static_cast<double>(layer.batch * layer.side * layer.side);
  return means;
}

Values channel_variances(const Layer& layer, const Values& x) {
  const Values mean = channel_means(layer, x);
  const auto square = [&](auto i, auto c) { return (x[i] - mean[c]) * (x[i] - mean[c]); };
  return channel_means(layer, each_element(layer, square));
}

}  // namespace

Values convolution(const Layer& layer, const Values& x, const Values& w) {
  Values y(element_count(layer.output()));
  for_each_tap(layer, [&](auto in, auto tap, auto out) { y[out] += x[in] * w[tap]; });
  return y;
}

Values convolution_backward_data(const Layer& layer, const Values& dy, const Values& w) {
  Values dx(element_count(layer.input()));
  for_each_tap(layer, [&](auto in, auto tap, auto out) { dx[in] += dy[out] * w[tap]; });
  return dx;
}

Values convolution_backward_filter(const Layer& layer, const Values& dy, const Values& x) {
  Values dw(element_count(layer.filter()));
  for_each_tap(layer, [&](auto in, auto tap, auto out) { dw[tap] += dy[out] * x[in]; });
  return dw;
}

Values max_pool(const Layer& layer, const Values& x) {
  Values y;
  for (const std::int64_t place : places_of_maxima(layer, x)) y.push_back(x[place]);
  return y;
}

Values max_pool_backward(const Layer& layer, const Values& dy, const Values& x) {
  const std::vector<std::int64_t> places = places_of_maxima(layer, x);
  Values dx(x.size());
  for (std::size_t out = 0; out < dy.size(); ++out) dx[places[out]] += dy[out];
  return dx;
}

Values avg_pool(const Layer& layer, const Values& x) {
  return convolution(layer, x, averaging_filter(layer));
}

Values avg_pool_backward(const Layer& layer, const Values& dy) {
  return convolution_backward_data(layer, dy, averaging_filter(layer));
}

Values channel_sums(const Layer& layer, const Values& x) {
  Values sums(layer.channels);
  each_element(layer, [&](auto i, auto c) { return sums[c] += x[i]; });
  return sums;
}

Values add_bias(const Layer& layer, const Values& x, const Values& bias) {
  return each_element(layer, [&](auto i, auto c) { return x[i] + bias[c]; });
}

Values batch_norm(const Layer& layer, const Values& x, const Values& scale, const Values& bias) {
  return batch_norm(layer, x, scale, bias, channel_means(layer, x), channel_variances(layer, x));
}

Values batch_norm(const Layer& layer, const Values& x, const Values& scale, const Values& bias,
                  const Values& mean, const Values& variance) {
  return each_element(layer, [&](auto i, auto c) {
    return (x[i] - mean[c]) / std::sqrt(variance[c] + kEps) * scale[c] + bias[c];
  });
}

Values batch_norm_backward(const Layer& layer, const Values& dy, const Values& x,
                           const Values& scale) {
  const Values unit = batch_norm(layer, x, Values(scale.size(), 1), Values(scale.size(), 0));
  const Values variance = channel_variances(layer, x);
  const Values drift = channel_means(layer, dy);
  const Values slope =
      channel_means(layer, each_element(layer, [&](auto i, auto) { return dy[i] * unit[i]; }));
  return each_element(layer, [&](auto i, auto c) {
    return (dy[i] - drift[c] - unit[i] * slope[c]) * scale[c] / std::sqrt(variance[c] + kEps);
  });
}

Values cross_entropy(const Values& logits, const Values& labels) {
  const std::int64_t rows = std::ssize(labels);
  const std::int64_t classes = std::ssize(logits) / rows;
  const Values probabilities = along_axis(logits, rows, classes, 1, softmax);
  double total = 0;
  for (std::int64_t i = 0; i < rows; ++i) {
    total -= std::log(probabilities[i * classes + std::llround(labels[i])]);
  }
  return {total / static_cast<double>(rows)};
}

Values cross_entropy_backward(const Values& logits, const Values& labels) {
  const std::int64_t rows = std::ssize(labels);
  const std::int64_t classes = std::ssize(logits) / rows;
  Values gradient = along_axis(logits, rows, classes, 1, softmax);
  for (std::int64_t i = 0; i < rows; ++i) gradient[i * classes + std::llround(labels[i])] -= 1;
  for (double& value : gradient) value /= static_cast<double>(rows);
  return gradient;
}

std::vector<std::uint32_t> random_words(std::int64_t count) {
  std::vector<std::uint32_t> words;
  for (std::uint32_t counter = 0; std::ssize(words) < count; ++counter) {
    std::array<std::uint32_t, 4> block{counter};
    for (std::uint32_t round = 0; round < 10; ++round) {
      const std::uint64_t first = std::uint64_t{0xD2511F53} * block[0];
      const std::uint64_t second = std::uint64_t{0xCD9E8D57} * block[2];
      block = {static_cast<std::uint32_t>(second >> 32) ^ block[1] ^ (round * 0x9E3779B9U),
               static_cast<std::uint32_t>(second),
               static_cast<std::uint32_t>(first >> 32) ^ block[3] ^ (round * 0xBB67AE85U),
               static_cast<std::uint32_t>(first)};
    }
    words.insert(words.end(), block.begin(), block.end());
  }
  return words;
}

}  // namespace nk::bench::reference
