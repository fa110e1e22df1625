#include "access/parameters.cuh"

// The place that a position names, or `places` after reporting one that is out of range.
template <class Position>
__forceinline__ Index checked_place(Position position, Index places, DeviceState* state) {
  if (position < -places || position >= places) {
    state->report(Fault::index_out_of_range, position, places);
    return places;
  }
  return position < 0 ? position + places : position;
}
