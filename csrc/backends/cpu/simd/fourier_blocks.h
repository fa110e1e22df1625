#pragma once

#include <algorithm>
#include <array>

#include "backends/cpu/fourier/routines.h"
#include "backends/cpu/simd/native.h"
#include "backends/cpu/simd/prefetch.h"

// Moves lines of an array into the lanes of blocks, and back.
namespace nk::cpu::NK_ISA {

// With wider vectors a block would leave the cache sooner, which costs more than they gain.
inline constexpr int kBlockVectorBytes = std::min(kNativeBytes, 32);

template <class T, bool kGathers>
class BlockMover {
 public:
  using Vector = Native<T, kBlockVectorBytes>;
  static constexpr std::int64_t kWidth = kBlockVectorBytes / sizeof(T);

  static void move(const FourierBlocks& blocks, const FourierLines& lines) {
    const BlockMover mover(blocks, lines);
    const bool is_paired = lines.imag == lines.real + sizeof(T);
    const std::int64_t whole = blocks.lines / kWidth;
    std::int64_t done = 0;
    if (whole > 0 && (lines.line_stride == 1 || (lines.line_stride == 2 && is_paired))) {
      mover.move_neighbours(whole);
      done = whole;
    }
    const std::int64_t per_point = lines.imag == nullptr ? 1 : 2;
    const bool is_dense = lines.stride == per_point && (is_paired || per_point == 1) &&
                          per_point * blocks.points >= kChunk;
    for (std::int64_t block = done; block * kWidth < blocks.lines; ++block) {
      if (!is_dense) {
        mover.move_singly(block);
      } else if (per_point == 2) {
        mover.move_rows<1>(block);
      } else {
        mover.move_rows<2>(block);
      }
    }
  }

 private:
  // Shuffles are cheap within 16 bytes.
  using Chunk = Native<T, 16>;
  static constexpr std::int64_t kChunk = 16 / sizeof(T);
  static constexpr std::int64_t kPointsAhead = 8;
  static constexpr auto kEachLane = std::make_index_sequence<kWidth>();

  BlockMover(const FourierBlocks& blocks, const FourierLines& lines)
      : blocks_(blocks),
        real_(reinterpret_cast<T*>(lines.real)),
        imag_(reinterpret_cast<T*>(lines.imag)),
        stride_(lines.stride),
        line_stride_(lines.line_stride),
        factors_{static_cast<T>(lines.real_factor), static_cast<T>(lines.imag_factor)} {}

  Vector* parts_of(std::int64_t block) const {
    return reinterpret_cast<Vector*>(blocks_.data + block * blocks_.block_bytes);
  }
  Vector read(Vector part, std::int64_t which) const {
    return which == 0 ? part : part * factors_[1];
  }
  // The sum keeps a conjugate from turning 0 into -0.
  Vector written(Vector part, std::int64_t which) const { return part * factors_[which] + T{0}; }

  // The lines lie side by side, so a vector holds one point of many.
  void move_neighbours(std::int64_t count) const {
    const BlockMover self = *this;
    for (std::int64_t k = 0; k < self.blocks_.points; ++k) {
      for (std::int64_t block = 0; block < count; ++block) {
        Vector* point = self.parts_of(block) + 2 * k;
        const std::int64_t at = k * self.stride_ + block * kWidth * self.line_stride_;
        prefetch(self.real_, at + kPointsAhead * self.stride_);
        if (self.line_stride_ == 2) {
          self.move_pairs(point, self.real_ + at);
        } else {
          self.move_parts(point, at);
        }
      }
    }
  }

  void move_pairs(Vector* point, T* pairs) const {
    if constexpr (kGathers) {
      const auto low = load_as<Vector>(pairs);
      const auto high = load_as<Vector>(pairs + kWidth);
      point[0] = deinterleave<0>(low, high, kEachLane);
      point[1] = read(deinterleave<1>(low, high, kEachLane), 1);
    } else {
      const Vector real = written(point[0], 0);
      const Vector imag = written(point[1], 1);
      store_to(pairs, interleave<0>(real, imag, kEachLane));
      store_to(pairs + kWidth, interleave<kWidth / 2>(real, imag, kEachLane));
    }
  }

  void move_parts(Vector* point, std::int64_t at) const {
    if constexpr (kGathers) {
      point[0] = load_as<Vector>(real_ + at);
      point[1] = imag_ == nullptr ? Vector{} : read(load_as<Vector>(imag_ + at), 1);
    } else {
      store_to(real_ + at, written(point[0], 0));
      if (imag_ != nullptr) store_to(imag_ + at, written(point[1], 1));
    }
  }

  // Lanes past the last line read it again.
  std::array<std::int64_t, kWidth> line_offsets(std::int64_t block) const {
    std::array<std::int64_t, kWidth> offsets;
    for (std::int64_t lane = 0; lane < kWidth; ++lane) {
      offsets[lane] = std::min(block * kWidth + lane, blocks_.lines - 1) * line_stride_;
    }
    return offsets;
  }

  template <std::size_t kFirst, std::size_t... kLane>
  static Vector interleave_chunks(Vector a, Vector b, std::index_sequence<kLane...>) {
    return __builtin_shufflevector(
        a, b, (kLane / kChunk * kChunk + kFirst + kLane % kChunk / 2 + kLane % 2 * kWidth)...);
  }

  // Transposes each square of kChunk lanes.
  static void transpose(std::array<Vector, kChunk>& square) {
    for (std::int64_t round = 1; round < kChunk; round *= 2) {
      const std::array<Vector, kChunk> old = square;
      for (std::int64_t i = 0; i < kChunk / 2; ++i) {
        square[2 * i] = interleave_chunks<0>(old[i], old[i + kChunk / 2], kEachLane);
        square[2 * i + 1] = interleave_chunks<kChunk / 2>(old[i], old[i + kChunk / 2], kEachLane);
      }
    }
  }

  template <std::size_t... kLane>
  static Vector join(Chunk low, Chunk high, std::index_sequence<kLane...>) {
    return __builtin_shufflevector(low, high, kLane...);
  }

  // Each line is gapless. Its parts are a block's parts kStep apart: 2 if there are only real ones.
  template <std::int64_t kStep>
  void move_rows(std::int64_t block) const {
    constexpr auto kInChunk = std::make_index_sequence<kChunk>();
    constexpr std::int64_t kHigh = kWidth - kChunk;
    const BlockMover self = *this;
    const std::array<std::int64_t, kWidth> offsets = line_offsets(block);
    const std::int64_t used = blocks_.lines - block * kWidth;
    const std::int64_t count = 2 * blocks_.points / kStep;
    for (std::int64_t next = 0; next < count; next += kChunk) {
      // The last square overlaps the one before.
      const std::int64_t first = std::min(next, count - kChunk);
      T* row = self.real_ + first;
      Vector* parts = self.parts_of(block) + first * kStep;
      std::array<Vector, kChunk> square;
      if constexpr (kGathers) {
        for (std::int64_t i = 0; i < kChunk; ++i) {
          square[i] = join(load_as<Chunk>(row + offsets[i]),
                           load_as<Chunk>(row + offsets[i + kHigh]), kEachLane);
        }
        transpose(square);
        for (std::int64_t i = 0; i < kChunk; ++i) {
          parts[i * kStep] = self.read(square[i], i * kStep % 2);
          if (kStep == 2) parts[2 * i + 1] = Vector{};
        }
      } else {
        for (std::int64_t i = 0; i < kChunk; ++i) {
          square[i] = self.written(parts[i * kStep], i * kStep % 2);
        }
        transpose(square);
        for (std::int64_t i = 0; i < kChunk; ++i) {
          if (i < used) store_to(row + offsets[i], some_lanes<0>(square[i], kInChunk));
          if (kHigh > 0 && i + kHigh < used)
            store_to(row + offsets[i + kHigh], some_lanes<kHigh>(square[i], kInChunk));
        }
      }
    }
  }

  void move_singly(std::int64_t block) const {
    const std::array<std::int64_t, kWidth> offsets = line_offsets(block);
    const std::int64_t used = std::min(kWidth, blocks_.lines - block * kWidth);
    for (std::int64_t part = 0; part < 2 * blocks_.points; ++part) {
      T* base = part % 2 == 0 ? real_ : imag_;
      const std::int64_t at = part / 2 * stride_;
      Vector values = kGathers ? Vector{} : written(parts_of(block)[part], part % 2);
      for (std::int64_t lane = 0; base != nullptr && lane < used; ++lane) {
        if constexpr (kGathers) {
          values[lane] = base[at + offsets[lane]];
        } else {
          base[at + offsets[lane]] = values[lane];
        }
      }
      if constexpr (kGathers) parts_of(block)[part] = read(values, part % 2);
    }
  }

  FourierBlocks blocks_;
  T* real_;
  T* imag_;
  std::int64_t stride_;
  std::int64_t line_stride_;
  std::array<T, 2> factors_;
};

}  // namespace nk::cpu::NK_ISA
