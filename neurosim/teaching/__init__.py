"""Course tools: exercise generation, marking of hand calculations, and program grading."""
