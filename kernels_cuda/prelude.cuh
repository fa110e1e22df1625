// Types and helpers that every kernel needs: NVRTC has no standard headers.
