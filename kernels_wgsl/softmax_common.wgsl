// The peak of a row need not heed NaN, which reaches every result through the total.
fn larger(a: ${T}, b: ${T}) -> ${T} { return max(a, b); }

// Peaks start at the lowest finite number. Values of -inf then add 0 to a total rather than NaN,
// so that one part of a row may hold nothing else.
fn lowest_peak() -> ${T} { return -from_bits_${T}(infinity_bits_${T} - 1); }
