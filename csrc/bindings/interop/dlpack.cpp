// DLPack capsules, made and consumed. numkern/_dlpack.py decides when to copy and when to wait.

#include "bindings/interop/dlpack.h"

#include "bindings/calls/call.h"
#include "bindings/interop/exchange.h"
#include "core/support/error.h"

namespace nk::python {
namespace dlpack {
namespace {

std::uint8_t type_code(DType dtype) {
  if (dtype == DType::bool_) return kBool;
  if (is_integer(dtype)) return is_signed(dtype) ? kSigned : kUnsigned;
  switch (dtype) {
    case DType::bfloat16: return kBFloat;
    case DType::float16:
    case DType::float32:
    case DType::float64: return kFloat;
    case DType::complex64:
    case DType::complex128: return kComplex;
    default: unhandled_dtype("DLPack", dtype);
  }
}

template <class Managed>
struct Export {
  Array array;
  Managed managed{};
};

template <class Managed>
void delete_managed(Managed* managed) {
  // The deleter may run Python code, while an exception is on its way up.
  const py::error_scope pending;
  if (managed->deleter != nullptr) managed->deleter(managed);
}

template <class Managed>
void delete_unless_used(PyObject* capsule) {
  if (PyCapsule_IsValid(capsule, Managed::kName) == 0) return;
  delete_managed(static_cast<Managed*>(PyCapsule_GetPointer(capsule, Managed::kName)));
}

template <class Managed>
py::object make_capsule(const Array& source, std::uint64_t flags) {
  // Consumers check even the strides that mean nothing.
  Dims strides = contiguous_strides(source.shape());
  for (std::size_t axis = 0; axis < source.ndim(); ++axis) {
    if (source.size() > 0 && source.shape()[axis] > 1) strides[axis] = source.strides()[axis];
  }
  auto held =
      std::make_unique<Export<Managed>>(Export<Managed>{source.view(source.shape(), strides)});
  const Array& x = held->array;
  Managed& managed = held->managed;
  // Some consumers ignore the byte offset, so the address includes it. An empty tensor has none.
  managed.tensor = {x.size() > 0 ? x.data<void>() : nullptr,
                    x.device().is_cpu() ? kHost : kCuda,
                    x.device().index,
                    static_cast<std::int32_t>(x.ndim()),
                    type_code(x.dtype()),
                    static_cast<std::uint8_t>(8 * itemsize(x.dtype())),
                    1,
                    x.shape().data(),
                    x.strides().data(),
                    0};
  managed.context = held.get();
  // Called from any thread, at any time: an owner that needs Python takes the GIL itself.
  managed.deleter = [](Managed* self) { delete static_cast<Export<Managed>*>(self->context); };
  if constexpr (std::is_same_v<Managed, Versioned>) {
    managed.major = kMajorVersion;
    managed.flags = flags;
  }
  py::object capsule =
      checked(PyCapsule_New(&managed, Managed::kName, delete_unless_used<Managed>));
  held.release();  // NOLINT(bugprone-unused-return-value): the capsule has it now
  return capsule;
}

py::object to_capsule(Call& call) {
  const Array x = lent(shareable(call["x"]));
  if (!call["versioned"].flag()) return make_capsule<Legacy>(x, 0);
  return make_capsule<Versioned>(
      x, (call["writable"].flag() ? 0 : kReadOnly) | (call["is_copy"].flag() ? kIsCopy : 0));
}

DType dtype_in(const Tensor& tensor) {
  for (const dtypes::Row& row : dtypes::kTable) {
    if (tensor.type_code == type_code(row.dtype) && tensor.bits == 8 * row.bytes &&
        tensor.lanes == 1) {
      return row.dtype;
    }
  }
  constexpr std::array kKinds{"int", "uint", "float", "handle", "bfloat", "complex", "bool"};
  const std::string name = tensor.type_code < kKinds.size()
                               ? text(kKinds[tensor.type_code], tensor.bits)
                               : text("code ", tensor.type_code, " of ", tensor.bits, " bits");
  fail<TypeError>("from_dlpack: dtype ", name, tensor.lanes == 1 ? "" : text("x", tensor.lanes),
                  " is not supported; use bool, an integer, bfloat16, float16, float32, float64, "
                  "complex64 or complex128");
}

Device device_in(const Tensor& tensor) {
  switch (tensor.device_type) {
    case kHost:
    case kPinnedHost: return kCpu;
    case kCuda:
    case kCudaManaged: return {DeviceKind::cuda, tensor.device_index};
    default:
      fail<py::buffer_error>("from_dlpack: DLPack device type ", tensor.device_type,
                             " is neither the CPU nor CUDA; pass device= to have it copied");
  }
}

ForeignLayout layout_in(const Tensor& tensor, bool writable) {
  const auto rank = static_cast<std::size_t>(tensor.rank);
  if (rank > kMaxRank) {
    fail<ValueError>("from_dlpack: ", tensor.rank, " dimensions are outside the limit of ",
                     kMaxRank);
  }
  if (rank > 0 && tensor.shape == nullptr) fail<ValueError>("from_dlpack: the shape is missing");
  ForeignLayout layout{device_in(tensor), dtype_in(tensor),
                       Dims(tensor.shape, tensor.shape + rank)};
  if (tensor.strides != nullptr) layout.strides = Dims(tensor.strides, tensor.strides + rank);
  if (tensor.data != nullptr) layout.first = static_cast<char*>(tensor.data) + tensor.byte_offset;
  layout.writable = writable;
  return layout;
}

// A capsule that is refused stays its producer's.
template <class Managed>
py::object consume(py::handle capsule, Managed* managed, bool writable, bool may_copy) {
  constexpr std::string_view kOp = "from_dlpack";
  const Array view = view_of(kOp, layout_in(managed->tensor, writable));
  if (!may_copy && !is_aligned(view)) {
    fail<py::buffer_error>(kOp, ": copy=False, but the elements are unaligned and need a copy");
  }
  const py::object owner =
      checked(PyCapsule_New(managed, Managed::kName, delete_unless_used<Managed>));
  PyCapsule_SetName(capsule.ptr(), Managed::kUsedName);
  return to_python(adopted(view, owner));
}

py::object from_capsule(Call& call) {
  PyObject* capsule = call["capsule"].object.ptr();
  const bool may_copy = call["may_copy"].flag();
  if (PyCapsule_IsValid(capsule, Legacy::kName) != 0) {
    // Its producer may be one whose arrays never change, as JAX's.
    return consume(capsule, static_cast<Legacy*>(PyCapsule_GetPointer(capsule, Legacy::kName)),
                   false, may_copy);
  }
  if (PyCapsule_IsValid(capsule, Versioned::kName) == 0) {
    fail<TypeError>(
        "from_dlpack: needs an object with __dlpack__ or an unused DLPack capsule, not ",
        PyCapsule_CheckExact(capsule) ? "a used or different capsule" : type_name(capsule));
  }
  auto* managed = static_cast<Versioned*>(PyCapsule_GetPointer(capsule, Versioned::kName));
  if (managed->major != kMajorVersion) {
    fail<py::buffer_error>("from_dlpack: the capsule is of DLPack ", managed->major, ".",
                           managed->minor, ", but only version ", kMajorVersion, " is known");
  }
  return consume(capsule, managed, (managed->flags & kReadOnly) == 0, may_copy);
}

}  // namespace
}  // namespace dlpack

void bind_dlpack(const py::module_& scope) {
  define(scope, "to_capsule(x, /, *, versioned, writable, is_copy)", "", dlpack::to_capsule);
  define(scope, "from_capsule(capsule, /, *, may_copy)", "", dlpack::from_capsule);
}

}  // namespace nk::python
