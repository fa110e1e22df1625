// Written by scripts/fit_polynomials.py.
//
// Polynomials in float32. Each interpolates its function at the Chebyshev nodes of its
// interval. The error is the largest relative one with the coefficients rounded as here.

// (exp(r) - 1 - r) / r^2 on [-0.35, 0.35]; error 1.4e-07.
fn exp_polynomial_f32(r: f32) -> f32 {
  var p: f32 = 0.0013926919;
  p = p * r + 0.008363767;
  p = p * r + 0.04166655;
  p = p * r + 0.16666573;
  return p * r + 0.5;
}

// (2 atanh(s) - 2s - 2s^3/3) / s^5 with z = s^2 on [0, 0.0295]; error 3.9e-07.
fn log_polynomial_f32(z: f32) -> f32 {
  var p: f32 = 0.23049964;
  p = p * z + 0.28562197;
  return p * z + 0.40000015;
}

// (sin(r) - r) / r^3 with z = r^2 on [0, 0.62]; error 1.5e-07.
fn sin_polynomial_f32(z: f32) -> f32 {
  var p: f32 = -0.00019586606;
  p = p * z + 0.008332742;
  return p * z - 0.16666664;
}

// (cos(r) - 1) / r^2 with z = r^2 on [0, 0.62]; error 2.6e-09.
fn cos_polynomial_f32(z: f32) -> f32 {
  var p: f32 = 2.4462075e-05;
  p = p * z - 0.0013887576;
  p = p * z + 0.04166665;
  return p * z - 0.5;
}

// (atan(t) - t) / t^3 with z = t^2 on [0, 1]; error 9.3e-08.
fn atan_polynomial_f32(z: f32) -> f32 {
  var p: f32 = -0.0023869972;
  p = p * z + 0.013507771;
  p = p * z - 0.03587154;
  p = p * z + 0.06250169;
  p = p * z - 0.0865688;
  p = p * z + 0.110337645;
  p = p * z - 0.14278568;
  p = p * z + 0.1999974;
  return p * z - 0.3333333;
}

// erf(x) / x with z = x^2 on [0, 1]; error 6.6e-08.
fn erf_polynomial_f32(z: f32) -> f32 {
  var p: f32 = 7.875875e-05;
  p = p * z - 0.00080168643;
  p = p * z + 0.0051890872;
  p = p * z - 0.026854211;
  p = p * z + 0.11283594;
  p = p * z - 0.37612626;
  return p * z + 1.1283791;
}

// erfc(x) exp(x^2) (x + 3) with t = (x - 3) / (x + 3) on [-1, 0.87]; error 2.0e-07.
fn erfc_polynomial_f32(t: f32) -> f32 {
  var p: f32 = -0.0002635458;
  p = p * t - 0.0003772902;
  p = p * t + 0.0030639714;
  p = p * t - 0.0013211933;
  p = p * t - 0.02685349;
  p = p * t + 0.11955729;
  p = p * t - 0.31046084;
  p = p * t + 0.59022546;
  p = p * t - 0.88339484;
  return p * t + 1.0740069;
}
