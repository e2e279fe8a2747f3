"""The adaptation trainers' parameters and declarations."""

from sweepd_spaces.declaration import Declaration

TRAINERS: tuple[Declaration, ...] = ()
