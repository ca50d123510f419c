"""Importing this loads the compiled code, which a process can no longer cache once it is confined."""

from unmodeled._simulate.rollout_kernel import rollout_callback

rollout_callback()
