"""Penalised paths and their cross-validation."""
