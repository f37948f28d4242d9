"""Measures a recall policy: the model is held fixed and the policy varies."""
