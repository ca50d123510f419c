"""Pages and plots. This layer reads results and computes nothing."""
