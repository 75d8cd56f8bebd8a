"""Whether a model is as well calibrated for one gender as for another."""
