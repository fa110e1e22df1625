// From compute capability 9.0, a kernel may be started before the one ahead of it has retired,
// which makes its launch cheaper for the host and the device. Every kernel that calls this function
// is launched so. All its threads must call it, before they touch device memory.
__forceinline__ void wait_for_earlier_kernels() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}
