"""Sources of samples: inline rows, tables and generated tasks."""
