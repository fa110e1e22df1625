#include "backends/wgpu/api/api.h"

#include "core/support/error.h"
#include "core/support/fork.h"
#include "core/support/shared_library.h"

namespace nk::wgpu {
namespace {

Api load() {
  std::string reason;
  const auto library = SharedLibrary::open(library_directory() / NUMKERN_WGPU_LIBRARY, &reason);
  if (!library) fail<DeviceError>("cannot load wgpu-native (", reason, "); reinstall numkern");

  Api loaded{.loaded_at_depth = fork_depth()};
#define NK_LOAD(name) library->load(loaded.name, "wgpu" #name);
#define NK_LOAD_RELEASE(object) NK_LOAD(object##Release)
  NK_WGPU_FUNCTIONS(NK_LOAD)
  NK_WGPU_OBJECTS(NK_LOAD_RELEASE)
#undef NK_LOAD_RELEASE
#undef NK_LOAD
  return loaded;
}

}  // namespace

const Api& api() {
  static const Api loaded = load();
  return loaded;
}

bool is_inherited() { return fork_depth() != api().loaded_at_depth; }

void refuse_if_inherited() {
  if (is_inherited()) {
    fail<DeviceError>(
        "wgpu cannot be used in a process forked after its first use; start the process with "
        "multiprocessing's \"spawn\" method");
  }
}

}  // namespace nk::wgpu
