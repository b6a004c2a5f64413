"""Features, value sets, guards, rules and modules. It imports no other layer."""
