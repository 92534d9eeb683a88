"""Translating PyTorch's files into ONNX graphs, without PyTorch and without running their code."""
