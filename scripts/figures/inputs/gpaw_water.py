"""Water on a real-space grid: the energy and the forces."""

from ase.build import molecule
from ase.parallel import parprint
from gpaw import GPAW

water = molecule("H2O", vacuum=2.5)
water.calc = GPAW(mode="fd", h=0.22, xc="PBE")
parprint("result", water.get_potential_energy(), *water.get_forces().flat)
