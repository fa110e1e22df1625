#include <cstdio>
#include <span>
#include <string_view>

#include "core/support/error.h"
#include "measure.h"
#include "ops/arrays/devices.h"
#include "report.h"

namespace nk::bench {
namespace {

constexpr const char* kUsage =
    R"(usage: numkern-bench [--device NAME] [--filter TEXT] [--check] [--json]

Measures the device's ceilings (copy rate, multiply-add rate, and a CPU's read rate),
then each kernel's time, its rate, and its share of the ceiling that limits it.

  --device NAME  cpu (the default), cuda, cuda:1, wgpu, wgpu:1 or gpu
  --filter TEXT  only the cases whose name contains TEXT
  --check        compare results with scalar float64 loops instead of timing
  --json         print one JSON object instead of a table
  --help         print this text

The exit status is 1 if a check fails, and 2 after any other error.
)";

struct Options {
  std::string_view device = "cpu";
  std::string_view filter;
  bool check = false;
  bool json = false;
  bool help = false;
};

Options parse(std::span<char*> words) {
  Options options;
  for (std::size_t i = 1; i < words.size(); ++i) {
    const std::string_view word = words[i];
    const std::string_view flag = word.substr(0, word.find('='));
    const auto value = [&]() -> std::string_view {
      if (flag != word) return word.substr(flag.size() + 1);
      if (++i == words.size()) fail<ValueError>(flag, " needs a value");
      return words[i];
    };
    if (flag == "--device") {
      options.device = value();
    } else if (flag == "--filter") {
      options.filter = value();
    } else if (word == "--check") {
      options.check = true;
    } else if (word == "--json") {
      options.json = true;
    } else if (word == "--help" || word == "-h") {
      options.help = true;
    } else {
      fail<ValueError>("unknown argument \"", word, "\"; see --help");
    }
  }
  return options;
}

// Returns whether every check passed.
bool run(const Options& options) {
  const Device device = find_device(options.device);
  const Sizes sizes = options.check ? kSizesForChecking : sizes_for_timing(device);
  std::vector<Case> chosen = cases(sizes);
  std::erase_if(chosen,
                [&](const Case& c) { return c.name.find(options.filter) == std::string::npos; });
  if (chosen.empty()) fail<ValueError>("no case's name contains \"", options.filter, "\"");

  Report report(device, options.json);
  Ceilings ceilings{};
  if (!options.check) {
    ceilings = measure_ceilings(device, sizes);
    report.add(ceilings);
  }
  bool passed = true;
  for (const Case& subject : chosen) {
    try {
      if (options.check) {
        const Check check = check_case(subject, device);
        passed = passed && check.passed();
        report.add(subject.name, check);
      } else {
        report.add(subject.name, time_case(subject, device, ceilings));
      }
    } catch (const UnsupportedError& error) {
      report.add_unsupported(subject.name, error.what());
      // Only a wgpu adapter may lack something, and never float32.
      const bool is_optional =
          device.kind == DeviceKind::wgpu && subject.inputs[0].dtype != DType::float32;
      passed = passed && (is_optional || !options.check);
    }
  }
  report.finish();
  return passed;
}

}  // namespace
}  // namespace nk::bench

int main(int argc, char** argv) {
  try {
    const auto options = nk::bench::parse({argv, static_cast<std::size_t>(argc)});
    if (!options.help) return nk::bench::run(options) ? 0 : 1;
    std::fputs(nk::bench::kUsage, stdout);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "numkern-bench: %s\n", error.what());
    return 2;
  }
}
