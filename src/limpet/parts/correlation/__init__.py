"""Correlation filters, and the spectra that they work on."""
