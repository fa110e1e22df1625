#include "backends/cuda/runtime/cudnn_library.h"

#include "backends/cuda/runtime/cudnn_attention.h"
#include "backends/cuda/runtime/cudnn_trials.h"
#include "core/support/error.h"

namespace nk::cuda {

class Cudnn::Loaded final : public Command {
 public:
  // The numbers, if any, follow the tensors. The launch's first scalar takes the place of the
  // first.
  Loaded(Cudnn& library, SharedEngine engine, std::span<const Slot> slots,
         std::vector<ScalarBits> numbers, std::vector<std::size_t>& scratch_bytes)
      : library_(library),
        engine_(std::move(engine)),
        slots_(slots.begin(), slots.end()),
        numbers_(std::move(numbers)) {
    if (engine_->workspace_bytes == 0) return;
    workspace_ = {Slot::Group::scratch, scratch_bytes.size()};
    scratch_bytes.push_back(engine_->workspace_bytes);
  }

  void enqueue(const Arguments& arguments) const override {
    SmallVector<void*, 16> addresses;
    for (const Slot& slot : slots_) addresses.push_back(slot.in(arguments).address());
    std::vector<ScalarBits> numbers = numbers_;
    if (!numbers.empty()) numbers[0] = arguments.scalars[0];
    for (ScalarBits& number : numbers) addresses.push_back(&number.bits);
    const std::scoped_lock lock(library_.mutex_);
    engine_->enqueue(library_.context_.is_capturing() ? library_.capture_handle_ : library_.handle_,
                     addresses, workspace_ ? workspace_->in(arguments).address() : nullptr);
  }

 private:
  Cudnn& library_;
  SharedEngine engine_;
  std::vector<Slot> slots_;
  std::vector<ScalarBits> numbers_;
  std::optional<Slot> workspace_;
};

template <class Problem>
Cudnn::SharedEngine Cudnn::engine_for(const Problem& problem,
                                      LruCache<Problem, SharedEngine>& cache,
                                      const std::function<dnn::Engine()>& choose) {
  const std::scoped_lock lock(mutex_);
  if (const auto* found = cache.find(problem)) return *found;

  const auto open = [](dnn::Handle& handle, StreamHandle stream) {
    if (handle != nullptr) return;
    dnn::Handle created = nullptr;
    dnn::check(dnn::api().create(&created), "start");
    dnn::check(dnn::api().set_stream(created, stream), "start");
    handle = created;
  };
  open(handle_, context_.stream());
  open(capture_handle_, context_.capture_stream());

  // An engine may own code that queued work still runs.
  const SharedEngine engine(new dnn::Engine(choose()), [this](const dnn::Engine* unused) {
    context_.release_when_idle([&] { delete unused; });
  });
  cache.insert(problem, engine);
  return engine;
}

std::unique_ptr<Command> Cudnn::load(const LibraryConvolution& convolution,
                                     std::vector<std::size_t>& scratch_bytes) {
  const ConvolutionProblem& problem = convolution.problem;
  const auto choose = [&] { return dnn::choose_engine(context_, handle_, problem); };
  return std::make_unique<Loaded>(*this, engine_for(problem, convolutions_, choose),
                                  convolution.slots, std::vector<ScalarBits>(), scratch_bytes);
}

std::unique_ptr<Command> Cudnn::load(const LibraryAttention& attention,
                                     std::vector<std::size_t>& scratch_bytes) {
  const AttentionProblem& problem = attention.problem;
  const auto choose = [&] {
    return dnn::first_engine(handle_, dnn::describe_attention(handle_, problem));
  };
  try {
    return std::make_unique<Loaded>(*this, engine_for(problem, attentions_, choose),
                                    attention.slots, dnn::attention_numbers(problem),
                                    scratch_bytes);
  } catch (const DeviceError& error) {
    throw UnsupportedError(error.what());
  }
}

}  // namespace nk::cuda
