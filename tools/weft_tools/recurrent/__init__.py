"""Recurrent layers: their description, their meaning in float64, and their .tflite form."""
