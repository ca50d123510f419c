"""Importing this loads the compiled code, which a confined process could no longer cache."""

from unmodeled._simulate.compiled.rollout_kernel import rollout_callback

rollout_callback()
