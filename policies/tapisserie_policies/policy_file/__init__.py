"""Policies stored as ONNX files."""

from tapisserie_policies.policy_file.metadata import policy_metadata
from tapisserie_policies.policy_file.policy import PolicyFile

__all__ = ["PolicyFile", "policy_metadata"]
