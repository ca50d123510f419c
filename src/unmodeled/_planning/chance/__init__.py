"""A plan's chance: rollouts of an ensemble of draws, and how they meet the goal."""
