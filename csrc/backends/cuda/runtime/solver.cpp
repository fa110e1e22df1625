#include "backends/cuda/runtime/solver.h"

#include <algorithm>

#include "backends/cuda/runtime/capturer.h"
#include "core/dtype_visit.h"

namespace nk::cuda {
namespace {

int solver_dtype(DType dtype) {
  switch (dtype) {
    case DType::float32: return solver::kFloat32;
    case DType::float64: return solver::kFloat64;
    case DType::complex64: return solver::kComplex64;
    case DType::complex128: return solver::kComplex128;
    default: unhandled_dtype("a factorisation through cuSOLVER", dtype);
  }
}

}  // namespace

class Solver::Loaded final : public Command {
 public:
  Loaded(Solver& library, const SolverCall& call, std::vector<std::size_t>& scratch_bytes)
      : library_(library),
        call_(call),
        action_(text("factorise ", call.a)),
        m_(call.a.shape[1]),
        n_(call.a.shape[2]) {
    // The last part of a batch may be shorter, and need more.
    for (const std::int64_t count : {call.at_once, (call.a.shape[0] - 1) % call.at_once + 1}) {
      Places places{.count = static_cast<int>(count)};
      run(places, true);
      device_bytes_ = std::max(device_bytes_, places.device_bytes);
      host_.resize(std::max(host_.size(), places.host_bytes));
    }
    workspace_ = {Slot::Group::scratch, scratch_bytes.size()};
    scratch_bytes.push_back(std::max<std::size_t>(device_bytes_, 1));
  }

  ~Loaded() override {
    if (!host_.empty()) library_.context_.release_when_idle([] {});
  }
  Loaded(const Loaded&) = delete;
  Loaded& operator=(const Loaded&) = delete;

  void enqueue(const Arguments& arguments) const override {
    if (library_.context_.is_capturing()) throw CaptureRefused{};
    const std::scoped_lock lock(library_.mutex_);
    const std::int64_t count = call_.a.shape[0];
    std::vector<int> statuses(call_.retries ? count : 0);
    if (call_.retries) {
      check(driver().copy_to_host(statuses.data(),
                                  device_pointer(call_.status.slot.in(arguments).address()),
                                  count * sizeof(int), library_.context_.stream()),
            action_);
      library_.context_.wait();
    }
    for (std::int64_t first = 0; first < count; first += call_.at_once) {
      if (call_.retries && statuses[first] == 0) continue;
      const auto place = [&](const std::optional<View>& x) -> AnyPointer {
        return {x ? gpu::narrowed(*x, 0, first, 1).slot.in(arguments).address() : nullptr};
      };
      Places places{static_cast<int>(std::min(call_.at_once, count - first)),
                    place(call_.a_addresses.value_or(call_.a)),
                    place(call_.b_addresses ? call_.b_addresses : call_.b),
                    place(call_.c),
                    place(call_.list),
                    place(call_.status),
                    {workspace_.in(arguments).address()},
                    device_bytes_,
                    host_.size()};
      run(places, false);
    }
  }

 private:
  using Routine = SolverCall::Routine;

  // Becomes whichever pointer a function takes.
  struct AnyPointer {
    void* address = nullptr;

    template <class T>
    operator T*() const {  // NOLINT(google-explicit-constructor)
      return static_cast<T*>(address);
    }
  };

  // The arguments of one call to the library.
  struct Places {
    int count;
    AnyPointer a, b, c, list, status, workspace;
    std::size_t device_bytes = 0;
    std::size_t host_bytes = 0;
  };

  // If it `measures`, it only sets the sizes of the workspaces.
  void run(Places& p, bool measures) const {
    if (call_.routine < Routine::orgqr) return solver::check(run_generic(p, measures), action_);
    visit_as<float, double, std::complex<float>, std::complex<double>>(
        "cuSOLVER", call_.a.dtype,
        [&]<class T>(std::type_identity<T>) { run_typed<T>(p, measures); });
  }

  int run_generic(Places& p, bool measures) const {
    const solver::Api& api = solver::api();
    // Each function's parameters begin as those of the one that sizes its workspaces.
    const auto call = [&](auto size, auto function, auto... leading) {
      return measures ? size(library_.handle_, library_.options_, leading..., &p.device_bytes,
                             &p.host_bytes)
                      : function(library_.handle_, library_.options_, leading..., p.workspace,
                                 p.device_bytes, host_.data(), p.host_bytes, p.status);
    };
    const int type = solver_dtype(call_.a.dtype);
    const int list_type = call_.routine <= Routine::potrf ? 0 : solver_dtype(call_.list->dtype);
    switch (call_.routine) {
      case Routine::getrf:
        return measures ? api.size_getrf(library_.handle_, library_.options_, m_, n_, type, p.a, m_,
                                         type, &p.device_bytes, &p.host_bytes)
                        : api.getrf(library_.handle_, library_.options_, m_, n_, type, p.a, m_,
                                    p.list, type, p.workspace, p.device_bytes, host_.data(),
                                    p.host_bytes, p.status);
      case Routine::getrs:
        return measures
                   ? 0
                   : api.getrs(library_.handle_, library_.options_, solver::kAsStored, n_,
                               call_.b->shape[2], type, p.a, n_, p.list, type, p.b, n_, p.status);
      case Routine::potrf:
        return call(api.size_potrf, api.potrf, triangle(), n_, type, p.a, n_, type);
      case Routine::geqrf:
        return call(api.size_geqrf, api.geqrf, m_, n_, type, p.a, m_, type, p.list, type);
      case Routine::syevd:
        return call(api.size_syevd, api.syevd, job(), triangle(), n_, type, p.a, n_, list_type,
                    p.list, type);
      case Routine::syev_batch:
        return call([&](auto... all) { return api.size_syev_batch(all..., p.count); },
                    [&](auto... all) { return api.syev_batch(all..., p.count); }, job(), triangle(),
                    n_, type, p.a, n_, list_type, p.list, type);
      case Routine::gesvdp: {
        double perturbation = 0;
        const int status = call(
            api.size_gesvdp, [&](auto... all) { return api.gesvdp(all..., &perturbation); }, job(),
            static_cast<int>(call_.b->shape[2] != m_), m_, n_, type, p.a, m_, list_type, p.list,
            type, p.b, m_, type, p.c, n_, type);
        // It has then factorised another matrix, which may be far from this one.
        if (perturbation != 0) {
          check(driver().fill_words(device_pointer(p.status.address), 1, 1,
                                    library_.context_.stream()),
                action_);
        }
        return status;
      }
      case Routine::geev:
        return call(api.size_geev, api.geev, solver::kNoVectors, job(), n_, type, p.a, n_,
                    list_type, p.list, type, AnyPointer{}, n_, type, p.b, n_, type);
      default: break;
    }
    const signed char extent = !call_.has_vectors ? 'N' : call_.b->shape[2] == m_ ? 'A' : 'S';
    return call(api.size_gesvd, api.gesvd, extent, extent, m_, n_, type, p.a, m_, list_type, p.list,
                type, p.b, m_, type, p.c, n_, type);
  }

  template <class T>
  void run_typed(Places& p, bool measures) const {
    const auto& api = std::get<solver::TypedApi<T>>(solver::api().typed);
    const solver::Handle handle = library_.handle_;
    const auto m = static_cast<int>(m_);
    const auto n = static_cast<int>(n_);
    auto work = static_cast<int>(p.device_bytes / sizeof(T));
    if (call_.routine == Routine::orgqr) {
      const auto k = static_cast<int>(call_.list->shape[2]);
      solver::check(measures
                        ? api.size_orgqr(handle, m, n, k, p.a, m, p.list, &work)
                        : api.orgqr(handle, m, n, k, p.a, m, p.list, p.workspace, work, p.status),
                    action_);
    } else if (call_.routine == Routine::syevj_batch) {
      solver::check(measures
                        ? api.size_syevj_batch(handle, job(), triangle(), n, p.a, n, p.list, &work,
                                               library_.jacobi_options_, p.count)
                        : api.syevj_batch(handle, job(), triangle(), n, p.a, n, p.list, p.workspace,
                                          work, p.status, library_.jacobi_options_, p.count),
                    action_);
    }
    p.device_bytes = work * sizeof(T);
    if (measures) return;

    // Only for a bad argument, which the status that is returned also shows.
    int host_status = 0;
    switch (call_.routine) {
      case Routine::potrf_batch:
        return solver::check(api.potrf_batch(handle, triangle(), n, p.a, n, p.status, p.count),
                             action_);
      case Routine::getrf_batch:
        return solver::check_blas(
            api.getrf_batch(library_.blas_, n, p.a, n, p.list, p.status, p.count), action_);
      case Routine::getrs_batch:
        return solver::check_blas(api.getrs_batch(library_.blas_, solver::kAsStored, n,
                                                  static_cast<int>(call_.b->shape[2]), p.a, n,
                                                  p.list, p.b, n, &host_status, p.count),
                                  action_);
      default: break;
    }
  }

  int triangle() const { return call_.upper ? solver::kUpper : solver::kLower; }
  int job() const { return call_.has_vectors ? solver::kVectors : solver::kNoVectors; }

  Solver& library_;
  SolverCall call_;
  std::string action_;
  std::int64_t m_;
  std::int64_t n_;
  Slot workspace_{};
  std::size_t device_bytes_ = 0;
  mutable std::vector<std::byte> host_;
};

std::unique_ptr<Command> Solver::load(const SolverCall& call,
                                      std::vector<std::size_t>& scratch_bytes) {
  const solver::Api& api = solver::api();
  const std::scoped_lock lock(mutex_);
  const auto open = [](auto& handle, auto create, auto check) {
    std::remove_reference_t<decltype(handle)> created = handle;
    if (created == nullptr) check(create(&created), "start");
    handle = created;
  };
  open(handle_, api.create, solver::check);
  open(options_, api.create_options, solver::check);
  open(jacobi_options_, api.create_jacobi_options, solver::check);
  open(blas_, api.create_blas, solver::check_blas);
  solver::check(api.set_stream(handle_, context_.stream()), "start");
  solver::check_blas(api.set_blas_stream(blas_, context_.stream()), "start");
  return std::make_unique<Loaded>(*this, call, scratch_bytes);
}

}  // namespace nk::cuda
