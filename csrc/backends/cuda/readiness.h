#pragma once

#include <string>
#include <vector>

// A driver lists cards that cannot run a kernel, for want of a library or through their age. These
// functions tell, without opening a card.

namespace nk::cuda {

// Each throws a DeviceError that gives the reason and the remedy, unless our own kernels can run on
// the card with this index, or the library for matrix products loads.
void require_kernels(int index);
void require_products();

struct LibraryReport {
  std::string name;
  // Its file, or why it does not load and what to do.
  std::string state;
};
// Loads each library that numkern can use. Throws DeviceError if there is no driver.
std::vector<LibraryReport> report_libraries();

}  // namespace nk::cuda
