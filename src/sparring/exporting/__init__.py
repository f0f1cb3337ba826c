"""Models as ONNX files, with their preprocessing inside."""
