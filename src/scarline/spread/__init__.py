"""Where each fire is likely to be in the next 24 hours."""
