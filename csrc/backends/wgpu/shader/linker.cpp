#include "backends/wgpu/shader/linker.h"

#include <algorithm>
#include <cctype>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "backends/gpu/kernel_text.h"
#include "core/support/error.h"

namespace nk::wgpu {
namespace {

using Declarations = std::unordered_map<std::string, std::string>;

bool is_name_part(unsigned char c) { return std::isalnum(c) != 0 || c == '_'; }

// The names in `code`, apart from those of members.
std::vector<std::string_view> names_in(std::string_view code) {
  std::vector<std::string_view> names;
  for (auto start = code.begin(); start != code.end();) {
    const auto end = std::find_if_not(start, code.end(), is_name_part);
    if (end != start && (start == code.begin() || start[-1] != '.')) names.emplace_back(start, end);
    start = std::find_if(end, code.end(), is_name_part);
  }
  return names;
}

// Cuts `source` after each top-level declaration, and drops its comments.
std::vector<std::string> split(std::string_view source) {
  std::vector<std::string> pieces(1);
  // For each open brace, whether it belongs to a placeholder.
  std::string braces;
  for (std::size_t i = 0; i < source.size(); ++i) {
    if (source.substr(i, 2) == "//") i = std::min(source.find('\n', i), source.size() - 1);
    const char c = source[i];
    pieces.back() += c;
    if (c == '{') braces += source[i - 1];
    const bool ends_block = c == '}' && braces.back() != '$';
    if (c == '}') braces.pop_back();
    if (braces.empty() && (ends_block || c == ';')) pieces.emplace_back();
  }
  pieces.pop_back();
  return pieces;
}

// With any placeholders that it holds.
std::string declared_name(std::string_view code) {
  for (const std::string_view word : names_in(code)) {
    if (word != "fn" && word != "const" && word != "struct" && word != "alias" && word != "var") {
      continue;
    }
    code.remove_prefix(word.data() + word.size() - code.data());
    if (code.starts_with('<')) code.remove_prefix(code.find('>') + 1);
    code.remove_prefix(code.find_first_not_of(" \n"));
    return std::string(code.substr(0, code.find_first_of(" \n(:=")));
  }
  fail<std::logic_error>("kernel text is not a declaration: ", code);
}

// Adds one declaration for each choice of types for the placeholders in `name`.
void instantiate(const std::string& name, const std::string& code, Substitutions& chosen,
                 Declarations& library) {
  static const auto& classes = *new std::map<std::string, std::vector<const char*>>{
      {"T", {"i32", "u32", "i64", "u64", "f32", "f64"}},
      {"Float", {"f32", "f64"}},
      {"Int", {"i32", "u32", "i64", "u64"}},
      {"Signed", {"i32", "i64"}},
      {"Unsigned", {"u32", "u64"}}};
  for (const auto& [placeholder, types] : classes) {
    if (chosen.contains(placeholder) || name.find("${" + placeholder + "}") == std::string::npos) {
      continue;
    }
    for (const char* type : types) {
      chosen[placeholder] = type;
      instantiate(name, code, chosen, library);
    }
    chosen.erase(placeholder);
    return;
  }
  // One that is written out takes precedence.
  if (chosen.empty()) library.erase(name);
  library.emplace(substitute(name, chosen), substitute(code, chosen));
}

Declarations read_library() {
  Declarations library;
  for (const std::string_view folder : {"kernels_wgsl/scalar/", "kernels_wgsl/library/"}) {
    for (const std::string_view file : kernel_files_under(folder)) {
      for (const std::string& code : split(file)) {
        Substitutions chosen;
        instantiate(declared_name(code), code, chosen, library);
      }
    }
  }
  return library;
}

const Declarations& library() {
  static const auto& declarations = *new Declarations(read_library());
  return declarations;
}

// What stands for `name` where float64 is computed in float32, and only stored as itself.
std::string narrowed_name(std::string name) {
  if (name == "decode_float64") return "cast_f64pair_f32";
  if (name == "encode_float64") return "cast_f32_f64pair";
  const bool is_ours = name == "f64" || library().contains(name);
  for (std::size_t at = 0; is_ours && (at = name.find("f64", at)) != std::string::npos; ++at) {
    if (!std::string_view(name).substr(at).starts_with("f64pair")) name.replace(at, 3, "f32");
  }
  return name;
}

void require_type(std::string_view name, const Features& features) {
  if (name == "f64" && !features.float64) {
    fail<UnsupportedError>("this wgpu adapter cannot compute in float64; use float32, or the cpu");
  }
  if ((name == "i64" || name == "u64") && !features.int64) {
    fail<UnsupportedError>(
        "this wgpu adapter cannot compute in int64 or uint64, which sums of integers, counts, "
        "positions and arange give by default; ask for int32 where you can, or use the cpu");
  }
}

}  // namespace

bool library_defines(std::string_view name) { return library().contains(std::string(name)); }

std::string narrow_float64(std::string_view source) {
  std::string narrowed;
  std::size_t copied = 0;
  for (const std::string_view name : names_in(source)) {
    const auto start = static_cast<std::size_t>(name.data() - source.data());
    narrowed.append(source.substr(copied, start - copied)).append(narrowed_name(std::string(name)));
    copied = start + name.size();
  }
  return narrowed.append(source.substr(copied));
}

std::string link(std::string_view source, const Features& features) {
  Declarations own;
  for (std::string& code : split(source)) {
    const std::string name = declared_name(code);
    if (library_defines(name) || !own.emplace(name, std::move(code)).second) {
      fail<std::logic_error>("kernel text declares ", name, " twice");
    }
  }

  std::string module;
  std::vector<std::string_view> pending{"main"};
  std::unordered_set<std::string_view> seen{"main"};
  while (!pending.empty()) {
    const std::string name(pending.back());
    pending.pop_back();
    const Declarations& home = own.contains(name) ? own : library();
    const auto found = home.find(name);
    if (found == home.end()) continue;
    module += found->second;
    for (const std::string_view used : names_in(found->second)) {
      if (seen.insert(used).second) pending.push_back(used);
    }
  }
  for (const std::string_view type : {"f64", "i64", "u64"}) {
    if (seen.contains(type)) require_type(type, features);
  }
  return module;
}

}  // namespace nk::wgpu
