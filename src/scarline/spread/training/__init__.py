"""Train the forecast's network. This package alone needs PyTorch."""
