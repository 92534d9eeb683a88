"""Policies: the ONNX file, its contract, and the Controller that runs both."""
