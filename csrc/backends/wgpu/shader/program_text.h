#pragma once

#include <string>

#include "backends/wgpu/shader/shader.h"
#include "core/operations/program.h"

namespace nk::wgpu {

// The library's function for `op` on `dtype`. Throws UnsupportedError if there is none.
std::string function_for(ScalarOp op, DType dtype);

// Declares `<name>(position, x0, x1, ...)`, from the bits of an element of each input to a struct
// of the bits of each output: y0, y1, ...
void declare_program(Shader& shader, const std::string& name, const Program& program,
                     std::span<const View> inputs);

}  // namespace nk::wgpu
