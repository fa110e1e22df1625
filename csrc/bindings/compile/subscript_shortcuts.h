#pragma once

namespace nk::python {

// On the CPU, single elements are read and written without the general steps of a subscript. In a
// live call they and the small slices of a long loop go straight to NumPy, which is many times
// quicker at them. To be called once nk.Array has its subscript methods.
void add_subscript_shortcuts();

}  // namespace nk::python
