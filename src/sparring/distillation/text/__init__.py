"""Distilling a transformer into a BiLSTM."""
