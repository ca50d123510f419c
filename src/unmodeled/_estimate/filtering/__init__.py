"""The state-space model, its linearisation, and its Kalman filter and smoother."""
