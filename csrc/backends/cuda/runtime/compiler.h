#pragma once

#include <string>
#include <vector>

#include "backends/cuda/api/nvrtc.h"

namespace nk::cuda {

// Turns CUDA source into machine code for one architecture. It needs no GPU, and any number of
// threads may use it at once.
class Compiler {
 public:
  // `capability` is 10 * major + minor. Throws DeviceError if NVRTC is missing or cannot serve it.
  Compiler(int capability, int newest_major);

  // The compiler's version and options: with the source, all that decides the code.
  const std::string& identity() const { return identity_; }

  // A cubin, since a driver refuses PTX from a compiler newer than itself. Only a card that is too
  // new for this compiler, and so has a newer driver, gets PTX.
  std::string compile(const std::string& source) const;

 private:
  Nvrtc api_;
  std::vector<std::string> options_;
  std::string identity_;
};

}  // namespace nk::cuda
