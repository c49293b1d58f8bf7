"""Agents that choose from an observation: a function, a recurrent network or an ONNX file."""
