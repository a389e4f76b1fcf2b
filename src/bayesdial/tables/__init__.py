"""Files and frames in, typed columns out; writing tables; angle units. Knows no model."""
