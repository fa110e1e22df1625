#pragma once

namespace nk::python {

// In a live call on the CPU, single elements and the small slices of a long loop go straight to
// NumPy, which is many times quicker at them. To be called once nk.Array has its subscript methods.
void add_subscript_shortcuts();

}  // namespace nk::python
