#include "backends/cuda/runtime/convolutions.h"

#include "backends/cuda/runtime/cudnn_trials.h"

namespace nk::cuda {

class Convolutions::Loaded final : public Command {
 public:
  Loaded(Convolutions& library, const LibraryConvolution& convolution,
         std::vector<std::size_t>& scratch_bytes)
      : library_(library),
        engine_(library.engine_for(convolution.problem)),
        slots_(convolution.slots) {
    if (engine_->workspace_bytes == 0) return;
    workspace_ = {Slot::Group::scratch, scratch_bytes.size()};
    scratch_bytes.push_back(engine_->workspace_bytes);
  }

  void enqueue(const Arguments& arguments) const override {
    const std::scoped_lock lock(library_.mutex_);
    engine_->enqueue(library_.context_.is_capturing() ? library_.capture_handle_ : library_.handle_,
                     {slots_[0].in(arguments).address(), slots_[1].in(arguments).address(),
                      slots_[2].in(arguments).address()},
                     workspace_ ? workspace_->in(arguments).address() : nullptr);
  }

 private:
  Convolutions& library_;
  std::shared_ptr<const dnn::Engine> engine_;
  std::array<Slot, 3> slots_;
  std::optional<Slot> workspace_;
};

std::unique_ptr<Command> Convolutions::load(const LibraryConvolution& convolution,
                                            std::vector<std::size_t>& scratch_bytes) {
  return std::make_unique<Loaded>(*this, convolution, scratch_bytes);
}

std::shared_ptr<const dnn::Engine> Convolutions::engine_for(const ConvolutionProblem& problem) {
  const std::scoped_lock lock(mutex_);
  if (const auto* found = engines_.find(problem)) return *found;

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
  const std::shared_ptr<const dnn::Engine> engine(
      new dnn::Engine(dnn::choose_engine(context_, handle_, problem)),
      [this](const dnn::Engine* unused) { context_.release_when_idle([&] { delete unused; }); });
  engines_.insert(problem, engine);
  return engine;
}

}  // namespace nk::cuda
