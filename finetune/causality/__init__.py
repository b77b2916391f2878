"""The event causality classifiers of Kadowaki et al. (2019)."""
