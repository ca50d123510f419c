"""The parts that mechanisms are composed of. Each can be evaluated on a trace, and written."""
