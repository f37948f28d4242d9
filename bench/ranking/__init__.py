"""The data and the fitting behind quality.py and fit.py."""
