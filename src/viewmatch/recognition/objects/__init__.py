"""Objects by the default method: densities and anchors propose, alignment checks, and the evidence decides."""
