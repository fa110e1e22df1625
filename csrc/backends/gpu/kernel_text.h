#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace nk {

// A file embedded at build time, by its path in the repository: "kernels_wgsl/maps/map.wgsl".
std::string_view kernel_file(std::string_view path);
// The text of every embedded file whose path starts with `prefix`.
std::vector<std::string_view> kernel_files_under(std::string_view prefix);

// Replaces each ${name} in `source`. A name with no value is a logic_error.
using Substitutions = std::map<std::string, std::string, std::less<>>;
std::string substitute(std::string_view source, const Substitutions& values);

}  // namespace nk
