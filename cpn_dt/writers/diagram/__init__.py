"""Pictures of a net, made with Graphviz."""
