"""Hunter and Tiddeman's experiments."""
