"""Policies stored as ONNX files."""

from tapisserie_policies.policy_file.policy import PolicyFile, policy_metadata

__all__ = ["PolicyFile", "policy_metadata"]
