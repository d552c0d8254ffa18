"""The cost terms of the fit."""
