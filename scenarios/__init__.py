"""The bundled scenarios, installed as neurosim.scenarios."""
