#pragma once

#include <cstdint>

// The binary layout that version 1 of the DLPack specification gives.

namespace nk::python::dlpack {

inline constexpr std::uint32_t kMajorVersion = 1;

enum DeviceType : std::uint8_t { kHost = 1, kCuda = 2, kPinnedHost = 3, kCudaManaged = 13 };
enum TypeCode : std::uint8_t {
  kSigned = 0,
  kUnsigned = 1,
  kFloat = 2,
  kBFloat = 4,
  kComplex = 5,
  kBool = 6
};

inline constexpr std::uint64_t kReadOnly = 1;
inline constexpr std::uint64_t kIsCopy = 2;

struct Tensor {
  void* data;
  std::int32_t device_type;
  std::int32_t device_index;
  std::int32_t rank;
  std::uint8_t type_code;
  std::uint8_t bits;
  std::uint16_t lanes;
  const std::int64_t* shape;
  // In elements. Null means row-major.
  const std::int64_t* strides;
  std::uint64_t byte_offset;
};

// A consumer renames the capsule to kUsedName, and from then on owes the call to `deleter`.
struct Versioned {
  static constexpr const char* kName = "dltensor_versioned";
  static constexpr const char* kUsedName = "used_dltensor_versioned";

  std::uint32_t major;
  std::uint32_t minor;
  void* context;
  void (*deleter)(Versioned*);
  std::uint64_t flags;
  Tensor tensor;
};

// From before version 1. It cannot say whether the memory may be written.
struct Legacy {
  static constexpr const char* kName = "dltensor";
  static constexpr const char* kUsedName = "used_dltensor";

  Tensor tensor;
  void* context;
  void (*deleter)(Legacy*);
};

}  // namespace nk::python::dlpack
