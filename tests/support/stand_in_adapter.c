// Stands between numkern and wgpu-native, which it is linked to. It calls every adapter a graphics
// card.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stddef.h>

// The start of WGPUAdapterInfo.
struct AdapterInfo {
  void* next;
  struct {
    const char* data;
    size_t length;
  } vendor, architecture, device, description;
  int backend;
  int type;
};

#define REAL(function) ((__typeof__(&function))dlsym(RTLD_NEXT, #function))

int wgpuAdapterGetInfo(void* adapter, struct AdapterInfo* info) {
  enum { integrated = 2 };
  const int status = REAL(wgpuAdapterGetInfo)(adapter, info);
  info->type = integrated;
  return status;
}
