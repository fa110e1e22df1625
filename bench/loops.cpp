// The peers of loops.py, as one would write them by hand. Each array has `n` values along each
// axis.

using Out = float* __restrict;
using In = const float* __restrict;

extern "C" {

void triad(Out out, In a, In b, In c, long n) {
  for (long i = 0; i < n; ++i) out[i] = a[i] * b[i] + c[i] * 0.5F;
}

void polynomial(Out out, In a, In b, In c, long n) {
  for (long i = 0; i < n; ++i) {
    const float x = a[i];
    const float series = (((x * 0.1F + 0.2F) * x + 0.3F) * x + 0.4F) * x + 0.5F;
    out[i] = series * b[i] + (c[i] * c[i] - x) * (b[i] + 2);
  }
}

void huber(Out out, In a, In b, In c, long n) {
  for (long i = 0; i < n; ++i) {
    const float error = __builtin_fabsf(a[i] - b[i]);
    const float inside = 0.5F * error * error;
    const float outside = 0.25F * (error - 0.125F);
    out[i] = (error < 0.25F ? inside : outside) * c[i];
  }
}

void diffusion_2d(Out out, In a, In, In, long n) {
  for (long row = 1; row < n - 1; ++row) {
    for (long i = row * n + 1; i < (row + 1) * n - 1; ++i)
      out[i] = a[i] + 0.1F * (a[i - n] + a[i + n] + a[i - 1] + a[i + 1] - 4 * a[i]);
  }
}

void wave_3d(Out out, In a, In b, In c, long n) {
  for (long plane = 1; plane < n - 1; ++plane) {
    for (long row = plane * n + 1; row < (plane + 1) * n - 1; ++row) {
      for (long i = row * n + 1; i < (row + 1) * n - 1; ++i) {
        const float around =
            a[i - n * n] + a[i + n * n] + a[i - n] + a[i + n] + a[i - 1] + a[i + 1];
        out[i] = 2 * a[i] - b[i] + c[i] * (around - 6 * a[i]);
      }
    }
  }
}
}
