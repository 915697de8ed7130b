"""The peers for a `ModernWorkload`, with the interface that `peers` describes."""
