"""`load_dataset` as commands call it, with the simulation that tests a walk's joint order."""

from functools import partial

from trueup.dataset import load
from trueup.identification.floating_base.supports import walk_error

load_dataset = partial(load.load_dataset, walk_error=walk_error)
