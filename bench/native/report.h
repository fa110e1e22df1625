#pragma once

#include <string>
#include <string_view>

#include "measure.h"

namespace nk::bench {

// Prints a table row by row, or one JSON object at the end.
class Report {
 public:
  Report(Device device, bool as_json);

  void add(const Ceilings& ceilings);
  void add(const std::string& name, const Timing& timing);
  void add(const std::string& name, const Check& check);
  void add_unsupported(const std::string& name, std::string_view reason);
  void finish() const;

 private:
  void add_row(const std::string& name, const std::string& cells, const std::string& fields);

  bool as_json_;
  std::string fields_;
  std::string rows_;
};

}  // namespace nk::bench
