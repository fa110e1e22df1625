#include "backends/cuda/runtime/compiler.h"

#include <algorithm>
#include <memory>

#include "backends/cuda/api/libraries.h"
#include "core/support/error.h"

namespace nk::cuda {
namespace {

struct Architecture {
  int capability;
  bool is_ptx;
};

// Machine code runs on the card it is for, and that of a major version's first card on its later
// ones. A card that is newer still gets PTX, which the driver compiles.
Architecture architecture_for(const Nvrtc& api, int capability, const std::string& version) {
  int count = 0;
  api.get_architecture_count(&count);
  std::vector<int> supported(count);
  api.get_architectures(supported.data());
  for (const int exact : {capability, capability / 10 * 10}) {
    if (std::ranges::count(supported, exact) > 0) return {exact, false};
  }
  std::erase_if(supported, [&](int architecture) { return architecture > capability; });
  if (!supported.empty()) return {std::ranges::max(supported), true};
  fail<DeviceError>("cuda: NVRTC ", version, " cannot compile for compute capability ",
                    capability_text(capability), "; run ", install_command(12),
                    ", and hide any card of ", capability_text(kOldestCapabilityOfCuda13),
                    " or later with CUDA_VISIBLE_DEVICES");
}

Nvrtc open_nvrtc_for(int capability, int newest_major) {
  if (capability >= kOldestCapability) return open_nvrtc(newest_major);
  fail<DeviceError>("cuda: this card has compute capability ", capability_text(capability),
                    ", and the oldest that works is ", capability_text(kOldestCapability),
                    "; use device=\"wgpu\"");
}

}  // namespace

Compiler::Compiler(int capability, int newest_major)
    : api_(open_nvrtc_for(capability, newest_major)) {
  int major = 0;
  int minor = 0;
  api_.get_version(&major, &minor);
  const std::string version = text(major, ".", minor);
  const auto [architecture, is_ptx] = architecture_for(api_, capability, version);
  if (is_ptx) api_ = open_nvrtc(newest_major, true);
  // Hopper's warpgroup instructions exist only in the architecture's own variant.
  const std::string_view variant = architecture == 90 && capability == 90 ? "a" : "";
  // Contraction is off so that each operation rounds as it does in NumPy.
  options_ = {text("--gpu-architecture=", is_ptx ? "compute_" : "sm_", architecture, variant),
              "--std=c++17", "--fmad=false", "--device-as-default-execution-space"};
  // Leaves out built-in declarations that we do not use, and which take time to parse.
  if (std::pair(major, minor) >= std::pair(12, 4)) options_.emplace_back("--minimal");
  // NVRTC's own cache would only repeat ours.
  if (std::pair(major, minor) >= std::pair(12, 9)) options_.emplace_back("--no-cache");

  identity_ = "NVRTC " + version;
  for (const std::string& option : options_) identity_ += " " + option;
}

std::string Compiler::compile(const std::string& source) const {
  NvrtcProgram program = nullptr;
  const auto check = [&](int status, std::string_view log = "") {
    if (status == 0) return;
    fail<DeviceError>("cuda: cannot compile a kernel: ", api_.get_error_text(status), "\n", log);
  };
  check(api_.create_program(&program, source.c_str(), "numkern.cu", 0, nullptr, nullptr));
  const std::unique_ptr<NvrtcProgram, decltype(api_.destroy_program)> owner(&program,
                                                                            api_.destroy_program);
  const auto fetch = [&](auto get_size, auto get_bytes) {
    std::size_t size = 0;
    check(get_size(program, &size));
    std::string bytes(size, '\0');
    check(get_bytes(program, bytes.data()));
    return bytes;
  };

  std::vector<const char*> options;
  options.reserve(options_.size());
  for (const std::string& option : options_) options.push_back(option.c_str());
  const int status = api_.compile(program, static_cast<int>(options.size()), options.data());
  if (status != 0) check(status, fetch(api_.get_log_size, api_.get_log));
  return fetch(api_.get_code_size, api_.get_code);
}

}  // namespace nk::cuda
