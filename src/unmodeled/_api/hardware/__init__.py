"""The loop of experiment and learning on a robot that the user drives."""
