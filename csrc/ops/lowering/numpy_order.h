#pragma once

namespace nk {

// Whether, on this thread, operands that differ in memory order give a row-major result, as in
// NumPy. Our own rule is that the first one leads. It decides whether a later reshape is a view.
bool& follows_numpy_order();

}  // namespace nk
