#include "backends/gpu/kernel_text.h"

#include <stdexcept>
#include <utility>

#include "core/support/error.h"

namespace nk {
namespace {

// Literals of this kind know their lengths. Counting the characters would pass Clang's limit on
// constant evaluation.
using std::string_view_literals::operator""sv;

constexpr std::pair<std::string_view, std::string_view> kFiles[] = {
#include "embedded_kernels.inc"
};

}  // namespace

std::vector<std::string_view> kernel_files_under(std::string_view prefix) {
  std::vector<std::string_view> sources;
  for (const auto& [name, source] : kFiles) {
    if (name.starts_with(prefix)) sources.push_back(source);
  }
  return sources;
}

std::string_view kernel_file(std::string_view path) {
  for (const auto& [name, source] : kFiles) {
    if (name == path) return source;
  }
  fail<std::logic_error>("no embedded kernel file ", path);
}

std::string substitute(std::string_view source, const Substitutions& values) {
  std::string result;
  for (std::size_t open = source.find("${"); open != std::string_view::npos;
       open = source.find("${")) {
    const std::size_t close = source.find('}', open);
    const std::string_view name = source.substr(open + 2, close - open - 2);
    const auto value = values.find(name);
    if (value == values.end()) fail<std::logic_error>("kernel text has no value for ", name);
    result.append(source.substr(0, open)).append(value->second);
    source.remove_prefix(close + 1);
  }
  return result.append(source);
}

}  // namespace nk
