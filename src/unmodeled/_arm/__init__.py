"""The arm, its inverse kinematics and its skills."""
