"""Controllers built on a plant's model, with which Günther et al. compare theirs."""
