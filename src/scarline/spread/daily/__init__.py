"""The spread paper's data: daily burn maps with their layers, cut into patches."""
