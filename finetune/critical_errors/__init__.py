"""Critical error detection for machine translation, after Jiang et al. (2021)."""
