"""The scenario file format: schema, expectations, runner and saving."""
