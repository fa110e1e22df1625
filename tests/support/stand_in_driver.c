// Stands for NVIDIA's driver, or for one of its libraries, of the version in its file's name. It
// runs no kernel. stand_ins.py adds a function that does nothing for each that is not here.
#define _GNU_SOURCE
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Number `index` of a variable's list, or 0.
static int setting(const char* name, int index) {
  char* rest = getenv(name);
  long value = 0;
  for (int i = 0; rest != NULL && i <= index; ++i) value = strtol(rest, &rest, 10);
  return (int)value;
}

static int length_of(const char* name) {
  int count = 0;
  while (setting(name, count) != 0) ++count;
  return count;
}

static int give(int* place, int value) {
  *place = value;
  return 0;
}

int cuDriverGetVersion(int* version) { return give(version, setting("DRIVER", 0)); }
int cuDeviceGetCount(int* count) { return give(count, length_of("CARDS")); }
int cuDeviceGet(int* device, int index) { return give(device, index); }
int cuDeviceGetName(char* name, int size, int device) { return snprintf(name, size, "Card") < 0; }

int cuDeviceGetAttribute(int* value, int which, int device) {
  enum { major = 75, minor = 76 };
  const int capability = setting("CARDS", device);
  return give(value, which == major ? capability / 10 : which == minor ? capability % 10 : 8);
}

int cuDeviceTotalMem_v2(size_t* bytes, int device) {
  *bytes = 1 << 30;
  return 0;
}

int cuDevicePrimaryCtxRetain(void** context, int device) { return setting("OPEN_STATUS", device); }

// Nothing is ever freed.
int cuMemAlloc_v2(void** block, size_t bytes) {
  *block = (void*)(((uintptr_t)calloc(bytes + 256, 1) + 255) / 256 * 256);
  return *block == NULL;
}

int cuMemHostAlloc(void** block, size_t bytes, unsigned flags) {
  return cuMemAlloc_v2(block, bytes);
}

// Prints what the code is, and what it is for.
int cuModuleLoadData(void** module, const char* code) {
  const char* target = strstr(code, ".target");
  if (target != NULL) {
    printf("PTX %.*s\n", (int)strcspn(target, "\n"), target);
  } else {
    printf("%.3s\n", code + 1);
  }
  return fflush(stdout);
}

// On Windows it stands only for the driver.
#ifndef _WIN32
#include <dlfcn.h>

static int is_cuda_12(void) {
  Dl_info file;
  return dladdr(is_cuda_12, &file) && strstr(file.dli_fname, ".so.12") != NULL;
}

int nvrtcVersion(int* major, int* minor) {
  return give(major, is_cuda_12() ? 12 : 13) + give(minor, 0);
}

int nvrtcGetNumSupportedArchs(int* count) { return give(count, 5); }

int nvrtcGetSupportedArchs(int* architectures) {
  static const int old[] = {50, 60, 70, 80, 90};
  static const int recent[] = {75, 80, 90, 100, 120};
  memcpy(architectures, is_cuda_12() ? old : recent, sizeof old);
  return 0;
}

size_t cudnnGetVersion(void) { return setting("CUDNN", 0); }
size_t cudnnGetCudartVersion(void) { return setting("CUDNN", 1); }
#endif
