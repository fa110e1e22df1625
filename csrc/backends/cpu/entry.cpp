#include "backends/cpu/entry.h"

#include "core/error.h"

namespace nk::cpu {

std::vector<DeviceInfo> enumerate() { fail<DeviceError>("the cpu back end is not built"); }

std::unique_ptr<Backend> open(int) { fail<DeviceError>("the cpu back end is not built"); }

void set_num_threads(int) {}
int num_threads() { return 1; }

}  // namespace nk::cpu
