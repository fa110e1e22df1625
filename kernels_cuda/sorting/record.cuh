// What a selection knows of one row. It starts as zeros, and one RecordStep follows it for each
// step that counts.
#include "library/prelude.cuh"

struct Record {
  uint32 collected;
  // The elements that come before every candidate.
  uint32 skipped;
  // The step that collects, once it has begun.
  uint32 last_step;
  uint32 unused;
};

// The bytes so far of the entry that has some rank, and how many entries have smaller such bytes.
struct Bound {
  uint32 words[3];
  uint32 before;
};

// For the first rank and the last. While their bounds are equal, the first counts serve both.
struct RecordStep {
  Bound bounds[2];
  uint32 counts[2 * 256];
};
