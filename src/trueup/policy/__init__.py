"""Running a policy: its ONNX network, its contract, and the Controller that combines them."""
