"""Training and evaluating a network: batches, stopping and scoring, once for both engines."""
