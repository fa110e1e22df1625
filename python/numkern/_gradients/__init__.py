"""nk.grad and its kin: a tape over the primitives, and a rule for each of those."""
