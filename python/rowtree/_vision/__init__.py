"""The parts of `rowtree.vision`."""
