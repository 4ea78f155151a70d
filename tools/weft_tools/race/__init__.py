"""Times weft beside LiteRT, ONNX Runtime and oneDNN."""
