"""`features_v1` again in torch, frozen, so that a module that holds a `Scorer` can be exported."""
