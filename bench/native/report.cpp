#include "report.h"

#include <array>
#include <cstdio>

#include "core/support/text.h"
#include "ops/arrays/devices.h"

namespace nk::bench {
namespace {

std::string formatted(const char* format, double value) {
  std::array<char, 64> buffer{};
  std::snprintf(buffer.data(), buffer.size(), format, value);
  return buffer.data();
}

std::string json_string(std::string_view value) {
  std::string result = "\"";
  for (const char c : value) {
    if (c == '"' || c == '\\') result += '\\';
    result += static_cast<unsigned char>(c) < ' ' ? ' ' : c;
  }
  return result + '"';
}

// Each field brings the comma before it.
std::string field(std::string_view key, std::string_view json) {
  return text(", ", json_string(key), ": ", json);
}
std::string field(std::string_view key, double value) {
  return field(key, formatted("%.6g", value));
}

}  // namespace

Report::Report(Device device, bool as_json) : as_json_(as_json) {
  const DeviceInfo& info = device_info(device);
  fields_ =
      text("\"device\": ", json_string(to_text(device)), field("name", json_string(info.name)),
           field("details", json_string(info.details)));
  if (device.is_cpu()) fields_ += field("threads", num_threads());
  if (as_json_) return;
  const std::string threads = device.is_cpu() ? text("; threads: ", num_threads()) : "";
  std::puts(text(device, ": ", info.name, "\n", info.details, threads, "\n").c_str());
}

void Report::add(const Ceilings& ceilings) {
  fields_ += field("copy_bytes_per_second", ceilings.bytes_per_second) +
             field("flops_per_second", ceilings.flops_per_second);
  const std::optional<double> read = ceilings.read_bytes_per_second;
  if (read) fields_ += field("read_bytes_per_second", *read);
  if (as_json_) return;
  std::printf("Ceilings: copy %.1f GB/s (reads and writes), ", ceilings.bytes_per_second / 1e9);
  if (read) std::printf("read %.1f GB/s, ", *read / 1e9);
  std::printf("float32 multiply-adds %.1f GFLOP/s\n\n", ceilings.flops_per_second / 1e9);
}

void Report::add(const std::string& name, const Timing& timing) {
  add_row(name,
          text(formatted("%10.3f ms", timing.seconds * 1e3), formatted("%10.1f", timing.rate / 1e9),
               timing.is_arithmetic ? " GFLOP/s" : " GB/s   ",
               formatted("%5.0f%% of the ceiling", timing.share * 100)),
          text(field("seconds", timing.seconds),
               field(timing.is_arithmetic ? "flops_per_second" : "bytes_per_second", timing.rate),
               field("share", timing.share)));
}

void Report::add(const std::string& name, const Check& check) {
  add_row(name,
          text(check.passed() ? "ok      " : "MISMATCH", formatted("  error %.1e", check.error),
               formatted(", allowed %.0e", check.tolerance)),
          text(field("passed", check.passed() ? "true" : "false"), field("error", check.error),
               field("tolerance", check.tolerance)));
}

void Report::add_unsupported(const std::string& name, std::string_view reason) {
  add_row(name, text("unsupported: ", reason), field("unsupported", json_string(reason)));
}

void Report::add_row(const std::string& name, const std::string& cells, const std::string& fields) {
  rows_ += text(rows_.empty() ? "" : ",", "\n  {\"name\": ", json_string(name), fields, "}");
  if (as_json_) return;
  std::printf("%-46s %s\n", name.c_str(), cells.c_str());
  std::fflush(stdout);
}

void Report::finish() const {
  if (as_json_) std::printf("{%s, \"cases\": [%s\n]}\n", fields_.c_str(), rows_.c_str());
}

}  // namespace nk::bench
