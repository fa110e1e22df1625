// From compute capability 9.0, a kernel may be started before the one ahead of it has retired,
// which makes its launch cheaper for the host and the device. A kernel is launched so if an indented
// line of it begins with this call. All its threads must make it, before they touch device memory.
__forceinline__ void wait_for_earlier_kernels(bool lets_next_start = true) {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
  // The next kernel may take its place on the device once all blocks of this one have got here.
  if (lets_next_start) asm volatile("griddepcontrol.launch_dependents;");
#endif
}

// May come before the wait, since every write passes through the cache that this fills.
__forceinline__ void prefetch_early(const void* address) {
#if __CUDA_ARCH__ >= 900
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
#endif
}
