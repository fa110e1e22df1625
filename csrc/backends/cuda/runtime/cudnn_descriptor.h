#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <ranges>
#include <vector>

#include "backends/cuda/api/cudnn.h"

namespace nk::cuda::dnn {

// One object of cuDNN's backend interface. Copies share it, and it keeps alive the descriptors that
// it was given. `type` is always one of the kAs constants.
class Descriptor {
 public:
  explicit Descriptor(int kind) {
    void* created = nullptr;
    check(api().create_descriptor(kind, &created), kDescribe);
    object_.reset(created, api().destroy_descriptor);
  }

  void* get() const { return object_.get(); }

  // `value` is one element, or a contiguous range of them.
  template <class T>
  Descriptor& set(int attribute, int type, const T& value) {
    if constexpr (std::ranges::range<T>) {
      check(api().set(get(), attribute, type, std::ssize(value), value.data()), kDescribe);
      return *this;
    } else {
      return set(attribute, type, std::array{value});
    }
  }
  Descriptor& set(int attribute, const Descriptor& part) {
    parts_.push_back(part);
    return set(attribute, kAsDescriptor, part.get());
  }
  Descriptor& set(int attribute, const std::vector<Descriptor>& parts) {
    std::vector<void*> objects;
    objects.reserve(parts.size());
    for (const Descriptor& part : parts) objects.push_back(parts_.emplace_back(part).get());
    return set(attribute, kAsDescriptor, objects);
  }
  Descriptor& finalize(std::string_view action = kDescribe) {
    check(api().finalize(get()), action);
    return *this;
  }

  // Fills at most `room` elements, and returns how many there are.
  std::int64_t read(int attribute, int type, std::int64_t room, void* elements) const {
    std::int64_t count = 0;
    check(api().get(get(), attribute, type, room, &count, elements), "list its engines");
    return count;
  }
  std::int64_t read_integer(int attribute) const {
    std::int64_t value = 0;
    read(attribute, kAsInt64, 1, &value);
    return value;
  }
  // At most `room` descriptors of one kind.
  std::vector<Descriptor> read_descriptors(int attribute, int kind, std::int64_t room) const {
    std::vector<Descriptor> found;
    std::vector<void*> objects;
    while (std::ssize(found) < room) {
      objects.push_back(found.emplace_back(kind).get());
      found.back().parts_.push_back(*this);
    }
    const std::int64_t count = room == 0 ? 0 : read(attribute, kAsDescriptor, room, objects.data());
    while (std::ssize(found) > count) found.pop_back();
    return found;
  }

 private:
  static constexpr std::string_view kDescribe = "describe an operation";

  std::vector<Descriptor> parts_;
  std::shared_ptr<void> object_;
};

}  // namespace nk::cuda::dnn
