#pragma once

#include <map>
#include <string>
#include <string_view>

namespace nk {

// A file embedded at build time, by its path in the repository: "kernels_wgsl/map.wgsl".
std::string_view kernel_file(std::string_view path);

// Replaces each ${name} in `source`. A name with no value is a logic_error.
using Substitutions = std::map<std::string, std::string, std::less<>>;
std::string substitute(std::string_view source, const Substitutions& values);

}  // namespace nk
