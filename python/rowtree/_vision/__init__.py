"""The parts of `rowtree.vision`, and pictures of rows."""
