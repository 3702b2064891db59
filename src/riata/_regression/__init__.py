"""Unpenalised fits, by QR."""
