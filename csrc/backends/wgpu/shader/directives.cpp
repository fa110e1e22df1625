#include "backends/wgpu/shader/directives.h"

#include <algorithm>
#include <cctype>
#include <map>

#include "core/support/error.h"

namespace nk::wgpu {
namespace {

using Counters = std::map<std::string_view, int>;

std::string without_comments(std::string_view source) {
  std::string code;
  while (!source.empty()) {
    const std::size_t start = std::min(source.find("//"), source.size());
    code.append(source.substr(0, start));
    source.remove_prefix(std::min(source.find('\n', start), source.size()));
  }
  return code;
}

void skip_space(std::string_view& rest) {
  rest.remove_prefix(std::min(rest.find_first_not_of(" \n"), rest.size()));
}

// Letters and digits only, so that a counter may sit inside a name: in$i_start.
std::string_view take_word(std::string_view& rest) {
  skip_space(rest);
  const auto end = std::ranges::find_if(rest, [](unsigned char c) { return !std::isalnum(c); });
  const std::string_view word(rest.begin(), end);
  rest.remove_prefix(word.size());
  return word;
}

int take_number(std::string_view& rest) { return std::stoi(std::string(take_word(rest))); }

std::string_view take_body(std::string_view& rest) {
  skip_space(rest);
  int depth = 0;
  for (std::size_t i = 0; i < rest.size() && rest.front() == '{'; ++i) {
    depth += static_cast<int>(rest[i] == '{') - static_cast<int>(rest[i] == '}');
    if (depth > 0) continue;
    const std::string_view body = rest.substr(1, i - 1);
    rest.remove_prefix(i + 1);
    return body;
  }
  fail<std::logic_error>("a directive has no body before: ", rest.substr(0, 40));
}

std::string_view take_else(std::string_view& rest) {
  constexpr std::string_view kElse = "$else";
  std::string_view ahead = rest;
  skip_space(ahead);
  if (!ahead.starts_with(kElse)) return {};
  rest = ahead.substr(kElse.size());
  return take_body(rest);
}

void expand(std::string_view rest, Counters& counters, std::string& code) {
  for (std::size_t sign = rest.find('$'); sign != std::string_view::npos; sign = rest.find('$')) {
    code.append(rest.substr(0, sign));
    rest.remove_prefix(sign + 1);
    const std::string_view word = take_word(rest);
    if (word == "for") {
      const std::string_view name = take_word(rest);
      take_word(rest);
      const int count = take_number(rest);
      const std::string_view body = take_body(rest);
      for (counters[name] = 0; counters[name] < count; ++counters[name]) {
        expand(body, counters, code);
      }
      counters.erase(name);
    } else if (word == "if") {
      const bool holds = take_number(rest) != 0;
      const std::string_view body = take_body(rest);
      const std::string_view alternative = take_else(rest);
      expand(holds ? body : alternative, counters, code);
    } else if (counters.contains(word)) {
      code.append(std::to_string(counters[word]));
    } else {
      fail<std::logic_error>("kernel text has no counter $", word);
    }
  }
  code.append(rest);
}

}  // namespace

std::string expand_directives(std::string_view source) {
  Counters counters;
  std::string code;
  expand(without_comments(source), counters, code);
  return code;
}

}  // namespace nk::wgpu
