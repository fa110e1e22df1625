"""NumPy programs as their users would write them. None is ever adapted to suit numkern."""

from corpus import (
    dynamic_programming,
    everyday,
    images,
    linear_algebra,
    monte_carlo,
    networks,
    particles,
    pde,
    signals,
    stats,
)

FIELDS = (
    everyday,
    pde,
    linear_algebra,
    dynamic_programming,
    particles,
    monte_carlo,
    signals,
    images,
    stats,
    networks,
)
PROGRAMS = {program.name: program for field in FIELDS for program in field.PROGRAMS}
