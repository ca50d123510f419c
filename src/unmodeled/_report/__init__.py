"""Pages, plots and video. This layer reads results and simulates nothing."""
