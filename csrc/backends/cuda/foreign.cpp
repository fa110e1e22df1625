#include "backends/cuda/foreign.h"

#include "backends/cuda/api/sharing.h"
#include "core/support/error.h"

namespace nk::cuda {

void wait_for_all_streams(int index) {
  const Driver& api = driver();
  const Sharing& shared = sharing();
  constexpr std::string_view kAction = "wait for other libraries' work";
  int device = 0;
  check(api.get_device(&device, index), kAction);
  ContextHandle context = nullptr;
  check(api.retain_primary_context(&context, device), kAction);
  int status = api.push_context(context);
  if (status == 0) {
    status = shared.wait_for_context();
    api.pop_context(&context);
  }
  shared.release_primary_context(device);
  check(status, kAction);
}

int device_holding(const void* address) {
  int index = -1;
  if (sharing().get_pointer_attribute(&index, kDeviceOfPointer, device_pointer(address)) != 0 ||
      index < 0) {
    fail<ValueError>("the address in __cuda_array_interface__ is not in any CUDA device's memory");
  }
  return index;
}

}  // namespace nk::cuda
