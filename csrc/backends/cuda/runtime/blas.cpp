#include "backends/cuda/runtime/blas.h"

#include <algorithm>
#include <numeric>

#include "core/dtype_visit.h"
#include "core/support/error.h"

namespace nk::cuda {
namespace {

// What NVIDIA advises for its largest cards. An algorithm takes only what it needs.
constexpr std::uint64_t kMostWorkspaceBytes = 32 << 20;
constexpr std::string_view kDescribe = "describe a product";

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, int (*)(Handle)>;

template <class Handle, class... Parameters>
Owned<Handle> create(int (*make)(Handle*, Parameters...), int (*destroy)(Handle),
                     std::type_identity_t<Parameters>... parameters) {
  Handle handle = nullptr;
  lt::check(make(&handle, parameters...), kDescribe);
  return {handle, destroy};
}

template <class Setter, class Object, class T>
void set(Setter setter, const Object& object, int attribute, T value) {
  lt::check(setter(object.get(), attribute, &value, sizeof value), kDescribe);
}

int library_dtype(DType dtype) {
  switch (dtype) {
    case DType::bfloat16: return lt::kBFloat16;
    case DType::float16: return lt::kFloat16;
    case DType::float32: return lt::kFloat32;
    case DType::float64: return lt::kFloat64;
    default: unhandled_dtype("a product through cuBLASLt", dtype);
  }
}

int compute_type(const LibraryProduct& product) {
  switch (product.a.dtype) {
    case DType::bfloat16:
    case DType::float16: return lt::kComputeFloat32;
    case DType::float32:
      return product.precision == Precision::tf32 ? lt::kComputeTf32 : lt::kComputeFloat32;
    case DType::float64: return lt::kComputeFloat64;
    default: unhandled_dtype("a product through cuBLASLt", product.a.dtype);
  }
}

// A view (batch, rows, columns) as the library sees it: stored by columns, perhaps transposed.
struct Matrix {
  bool is_transposed;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t leading;

  explicit Matrix(const View& x)
      : is_transposed(x.shape[1] > 1 && x.strides[1] != 1),
        rows(x.shape[is_transposed ? 2 : 1]),
        columns(x.shape[is_transposed ? 1 : 2]),
        leading(columns == 1 ? rows : x.strides[is_transposed ? 1 : 2]) {}
};

Owned<lt::Layout> describe(const View& x) {
  const lt::Api& api = lt::api();
  const Matrix matrix(x);
  auto layout = create(api.create_layout, api.destroy_layout, library_dtype(x.dtype), matrix.rows,
                       matrix.columns, matrix.leading);
  if (x.shape[0] > 1) {
    set(api.set_layout, layout, lt::kBatchCount, static_cast<std::int32_t>(x.shape[0]));
    set(api.set_layout, layout, lt::kBatchStride, x.strides[0]);
  }
  return layout;
}

// In bytes, of every column of operand `which` in every repeat.
std::uint32_t alignment(const LibraryProduct& product, const View& x, std::size_t which) {
  const std::int64_t size = itemsize(x.dtype);
  std::int64_t bytes = x.aligned ? kVectorBytes : size;
  bytes = std::gcd(bytes, std::gcd(Matrix(x).leading, x.strides[0]) * size);
  for (const auto& moves : product.repeats) bytes = std::gcd(bytes, moves[which]);
  return static_cast<std::uint32_t>(bytes);
}

class ProductCommand final : public Command {
 public:
  ProductCommand(const Context& context, lt::Handle handle, LibraryProduct product,
                 std::vector<std::size_t>& scratch_bytes)
      : context_(context),
        handle_(handle),
        product_(std::move(product)),
        description_(create(api_.create_product, api_.destroy_product, compute_type(product_),
                            library_dtype(compute_dtype(product_.a.dtype)))),
        output_(describe(product_.output)),
        a_(describe(product_.a)),
        b_(describe(product_.b)) {
    const auto form = [](const View& x) {
      return Matrix(x).is_transposed ? lt::kTransposed : lt::kAsStored;
    };
    set(api_.set_product, description_, lt::kTransposeA, form(product_.a));
    set(api_.set_product, description_, lt::kTransposeB, form(product_.b));
    if (product_.bias) {
      set(api_.set_product, description_, lt::kEpilogue, lt::kBiasEpilogue);
      // The heuristic takes the bias's alignment from its address, which only a launch knows.
      set(api_.set_product, description_, lt::kBiasPointer, std::uintptr_t{kVectorBytes});
    }
    choose_algorithm();
    if (choice_.workspace_bytes > 0) {
      workspace_ = {Slot::Group::scratch, scratch_bytes.size()};
      scratch_bytes.push_back(choice_.workspace_bytes);
    }
  }

  void enqueue(const Arguments& arguments) const override {
    using Blend = LibraryProduct::Blend;
    const ScalarBits alpha =
        product_.blend == Blend::none ? unit_alpha(product_.a.dtype) : arguments.scalars[0];
    const ScalarBits beta =
        product_.blend == Blend::alpha_and_beta ? arguments.scalars[1] : ScalarBits{};

    // The bias's address is part of the description, which all launches share.
    std::unique_lock lock(mutex_, std::defer_lock);
    if (product_.bias) {
      lock.lock();
      set(api_.set_product, description_, lt::kBiasPointer, product_.bias->in(arguments).address());
    }
    for (const auto& moves : product_.repeats) {
      std::byte* output = product_.output.slot.in(arguments).address() + moves[0];
      lt::check(api_.multiply(handle_, description_.get(), &alpha,
                              product_.a.slot.in(arguments).address() + moves[1], a_.get(),
                              product_.b.slot.in(arguments).address() + moves[2], b_.get(), &beta,
                              output, output_.get(), output, output_.get(), &choice_.algorithm,
                              workspace_ ? workspace_->in(arguments).address() : nullptr,
                              choice_.workspace_bytes, context_.stream()),
                "multiply");
    }
  }

 private:
  void choose_algorithm() {
    const auto preference = create(api_.create_preference, api_.destroy_preference);
    const auto prefer = [&](int attribute, auto value) {
      set(api_.set_preference, preference, attribute, value);
    };
    prefer(lt::kMostWorkspace, kMostWorkspaceBytes);
    prefer(lt::kAlignmentA, alignment(product_, product_.a, 1));
    prefer(lt::kAlignmentB, alignment(product_, product_.b, 2));
    prefer(lt::kAlignmentC, alignment(product_, product_.output, 0));
    prefer(lt::kAlignmentD, alignment(product_, product_.output, 0));
    // The other ways to split the summed axis would round each part to 16 bits.
    if (is_narrow_float(product_.output.dtype)) {
      prefer(lt::kReductionSchemes, lt::kReduceInComputeType);
    }
    int count = 0;
    const int status =
        api_.find_algorithms(handle_, description_.get(), a_.get(), b_.get(), output_.get(),
                             output_.get(), preference.get(), 1, &choice_, &count);
    const int outcome = count == 0 ? lt::kNotSupported : choice_.status;
    lt::check(status == 0 ? outcome : status,
              text("multiply ", product_.a.dtype, " ", product_.a.shape, " by ", product_.b.shape));
  }

  const lt::Api& api_ = lt::api();
  const Context& context_;
  lt::Handle handle_;
  LibraryProduct product_;
  Owned<lt::Product> description_;
  Owned<lt::Layout> output_;
  Owned<lt::Layout> a_;
  Owned<lt::Layout> b_;
  lt::Candidate choice_{};
  std::optional<Slot> workspace_;
  mutable std::mutex mutex_;
};

}  // namespace

std::unique_ptr<Command> Blas::load(LibraryProduct product,
                                    std::vector<std::size_t>& scratch_bytes) {
  {
    const std::scoped_lock lock(mutex_);
    if (handle_ == nullptr) lt::check(lt::api().create(&handle_), "start");
  }
  return std::make_unique<ProductCommand>(context_, handle_, std::move(product), scratch_bytes);
}

}  // namespace nk::cuda
