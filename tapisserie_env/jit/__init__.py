"""How every package compiles and caches its fast code."""
