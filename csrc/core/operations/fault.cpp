#include "core/operations/fault.h"

#include "core/support/error.h"

namespace nk {
namespace {

// Each message starts as NumPy's does, since programs look for those words.
[[noreturn]] void raise_matrix_fault(const Fault& fault) {
  const std::string matrix = fault.extent > 1 ? text("the matrix at flat index ", fault.value,
                                                     " of a batch of ", fault.extent)
                                              : "the matrix";
  switch (fault.kind) {
    case Fault::Kind::singular:
      fail<LinAlgError>("Singular matrix: solve or inv met a pivot of 0 in ", matrix,
                        "; lstsq and pinv take such matrices");
    case Fault::Kind::not_positive_definite:
      fail<LinAlgError>("Matrix is not positive definite: cholesky met a pivot of 0 or less in ",
                        matrix, "; add to its diagonal, or use eigh");
    case Fault::Kind::not_finite:
      fail<LinAlgError>(
          "Array must not contain infs or NaNs: svd, eigh or eig did not converge, since ", matrix,
          " has some; replace them first, as nan_to_num can");
    default:
      fail<LinAlgError>("svd, eigh or eig did not converge on ", matrix,
                        "; scale it, or use float64");
  }
}

}  // namespace

void raise_fault(const Fault& fault) {
  if (fault.kind >= Fault::Kind::singular) raise_matrix_fault(fault);
  if (fault.kind == Fault::Kind::index_out_of_range) {
    fail<IndexError>("take, put or a subscript: index ", fault.value,
                     " is out of range for an axis of length ", fault.extent);
  }
  if (fault.kind == Fault::Kind::label_out_of_range) {
    fail<ValueError>("the label or index ", fault.value, " is outside [0, ", fault.extent,
                     "), the range that it must have in cross_entropy, choose, ravel_multi_index, "
                     "unravel_index or a sorter");
  }
  fail<ValueError>("pow: an integer cannot be raised to the negative power ", fault.value,
                   "; cast the base to a float first");
}

}  // namespace nk
