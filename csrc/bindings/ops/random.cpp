// nk.random, and dropout, which draws from it.

#include "ops/random/random.h"

#include <limits>

#include "bindings/calls/call.h"
#include "core/support/error.h"
#include "graph/record/recorder.h"
#include "ops/nn/dropout.h"
#include "ops/random/probability.h"

namespace nk::python {
namespace {

struct PythonGenerator : Generator {
  using Generator::Generator;

  // False for a generator made without a device, whose results are NumPy's arrays.
  bool gives_nk_arrays = false;
};

template <class T>
T& instance_of(Argument argument, std::string_view expected) {
  if (!py::isinstance<T>(argument.object)) argument.refuse(expected);
  return argument.object.cast<T&>();
}

PythonGenerator& generator_of(Argument argument) {
  return instance_of<PythonGenerator>(argument, "a generator from nk.random.default_rng()");
}

// A class whose instances only the library makes.
template <class T>
py::object define_opaque_class(py::handle scope, const char* name, const char* module,
                               const char* doc) {
  py::class_<T> type(scope, name, py::is_final(), doc);
  type.attr("__module__") = module;
  // pybind11's __new__ would make an instance with no value in it.
  reinterpret_cast<PyTypeObject*>(type.ptr())->tp_new = nullptr;
  return type;
}

py::object default_rng(Call& call) {
  const Argument given = call["seed"];
  if (!given.is_none() && PyIndex_Check(given.object.ptr()) == 0)
    given.refuse("an integer or None");
  if (graph::Recorder* recorder = graph::Recorder::active(); recorder != nullptr && given.is_none())
    recorder->note_obstacle("it makes a generator without a seed");
  const py::object seed = given.is_none() ? py::module_::import("secrets").attr("randbits")(128)
                                          : checked(PyNumber_Index(given.object.ptr()));
  if (py::bool_(seed >> py::int_(128))) {
    fail<ValueError>("default_rng: seed ", std::string(py::str(seed)), " is outside [0, 2^128)");
  }
  const std::optional<Device> device = call["device"].optional(&Argument::device);
  auto generator = std::make_unique<PythonGenerator>(
      PyLong_AsUnsignedLongLongMask(seed.ptr()),
      PyLong_AsUnsignedLongLongMask((seed >> py::int_(64)).ptr()), device.value_or(kCpu));
  generator->gives_nk_arrays = device.has_value();
  return py::cast(std::move(generator));
}

// `prepare` converts the distribution's parameters, and returns what draws from it.
template <class Prepare>
void define_draw(py::handle scope, std::string_view start, DType fallback, std::string_view doc,
                 Prepare prepare, std::string_view more = "") {
  define(scope, text(start, "size=None, *, dtype='", fallback, "', ", more, "out=None)"), doc,
         [prepare](Call& call) {
           PythonGenerator& generator = generator_of(call["self"]);
           if (generator.gives_nk_arrays) call.use_device(Live::place(generator.device()));
           call.expect_long_work();
           const auto draw_from = prepare(call);
           const Draw draw{call["size"].axes(), call["dtype"].dtype(), call.out()};
           return call.compute([&] { return draw_from(generator, draw); });
         });
}

void bind_distributions(py::handle scope) {
  define_draw(scope, "random(self, /, ", DType::float32, "Uniform in [0, 1).", [](Call&) {
    return [](Generator& from, const Draw& draw) { return from.random(draw); };
  });
  define_draw(scope, "uniform(self, /, low=0.0, high=1.0, ", DType::float32,
              "Uniform in [low, high).", [](Call& call) {
                return [low = call.value("low"), high = call.value("high")](Generator& from,
                                                                            const Draw& draw) {
                  return from.uniform(low, high, draw);
                };
              });
  define_draw(scope, "normal(self, /, loc=0.0, scale=1.0, ", DType::float32,
              "Normal, with mean loc and standard deviation scale.", [](Call& call) {
                return [loc = call.value("loc"), scale = call.value("scale")](Generator& from,
                                                                              const Draw& draw) {
                  return from.normal(loc, scale, draw);
                };
              });
  define_draw(scope, "standard_normal(self, /, ", DType::float32,
              "Normal, with mean 0 and standard deviation 1.", [](Call&) {
                return [](Generator& from, const Draw& draw) { return from.normal(0, 1, draw); };
              });
  define_draw(
      scope, "integers(self, /, low, high=None, ", DType::int64,
      "Integers in [low, high), or in [0, low) without high. endpoint=True includes the end.",
      [](Call& call) {
        const bool has_low = !call["high"].is_none();
        const Scalar low = has_low ? call["low"].scalar() : 0;
        const Argument end = call[has_low ? "high" : "low"];
        Scalar high = end.scalar();
        bool endpoint = call["endpoint"].flag();
        // No Scalar holds the open end of uint64's range exactly.
        if (!endpoint && PyLong_Check(end.object.ptr()) &&
            end.object.equal(py::int_(1) << py::int_(64))) {
          high = std::numeric_limits<std::uint64_t>::max();
          endpoint = true;
        }
        return [=](Generator& from, const Draw& draw) {
          return from.integers(low, high, endpoint, draw);
        };
      },
      "endpoint=False, ");
  define_draw(scope, "bernoulli(self, /, p, ", DType::bool_, "True with probability p.",
              [](Call& call) {
                return [p = call.value("p")](Generator& from, const Draw& draw) {
                  return from.bernoulli(p, draw);
                };
              });
}

void bind_dropout(const py::module_& scope) {
  define_opaque_class<nn::DropoutState>(scope, "DropoutState", "numkern.nn",
                                        "What dropout_backward needs to draw the same mask again.");
  define(scope, "dropout(x, /, p, *, rng)",
         "(y, state): each element is 0 with probability p, else x / (1 - p).", [](Call& call) {
           const Array x = call.array("x");
           const double p = call["p"].real();
           Generator& generator = generator_of(call["rng"]);
           const auto [y, state] = call.run([&] { return nn::dropout(x, p, generator); });
           return py::make_tuple(call.to_result(y, false), state);
         });
  define(scope, "dropout_backward(dy, /, state, *, out=None)", "The gradient at dropout's x.",
         [](Call& call) {
           const Array dy = call.array("dy");
           const nn::DropoutState state =
               instance_of<nn::DropoutState>(call["state"], "the state from dropout()");
           const Out out = call.out();
           return call.compute_array([&] { return nn::dropout_backward(dy, state, out); });
         });
}

// What numkern/_pickles.py stores and restores.
void bind_states(const py::module_& scope) {
  define(scope, "generator_fields(rng, /)", "(seed, position, device)", [](Call& call) {
    const PythonGenerator& generator = generator_of(call["rng"]);
    const RandomStream& stream = generator.stream();
    if (const auto trace = graph::Recorder::active_serial();
        trace != 0 && trace != stream.made_in_trace) {
      graph::Recorder::active()->refuse(
          "a graph cannot copy or pickle a generator that it closes over, whose position differs "
          "from call to call");
    }
    return py::make_tuple(
        (py::int_(stream.seed_high) << py::int_(64)) | py::int_(stream.seed_low),
        stream.blocks_used.load(),
        generator.gives_nk_arrays ? py::str(to_text(generator.device())) : py::object(py::none()));
  });
  define(scope, "generator_from(seed, position, device, /)", "", [](Call& call) {
    py::object generator = default_rng(call);
    generator.cast<PythonGenerator&>().stream().blocks_used =
        call["position"].object.cast<std::uint64_t>();
    return generator;
  });
  define(scope, "dropout_fields(state, /)", "(key and counter words, p, shape)", [](Call& call) {
    const auto& state = instance_of<nn::DropoutState>(call["state"], "the state from dropout()");
    Dims words;
    for (const graph::ScalarSource& word : state.stream) {
      if (!word.is_constant()) {
        fail<TypeError>(
            "a DropoutState from inside a compiled function cannot be copied or pickled");
      }
      words.push_back(static_cast<std::int64_t>(word.bits));
    }
    return py::make_tuple(to_python(words), state.probability, to_python(state.shape));
  });
  define(scope, "dropout_from(words, p, shape, /)", "", [](Call& call) {
    nn::DropoutState state{{}, call["p"].real(), call["shape"].dims()};
    check_probability("dropout", state.probability);
    const Dims words = call["words"].dims();
    if (words.size() != state.stream.size()) call["words"].refuse("six integers");
    std::ranges::transform(words, state.stream.begin(), [](std::int64_t word) {
      return graph::ScalarSource::of(ScalarBits::of(static_cast<std::uint32_t>(word)));
    });
    return py::cast(std::move(state));
  });
}

}  // namespace

void bind_random(py::module_& module) {
  const py::module_ scope = module.def_submodule("random");
  bind_distributions(define_opaque_class<PythonGenerator>(
      scope, "Generator", "numkern.random", "A Philox4x32-10 stream. default_rng() makes one."));
  define(scope, "default_rng(seed=None, *, device=None)",
         "A generator whose seed gives the same numbers on every device. Without a device, its "
         "results are NumPy arrays.",
         default_rng);
  bind_states(scope);
  bind_dropout(module.def_submodule("nn"));
}

}  // namespace nk::python
