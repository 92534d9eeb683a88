"""The least-squares problem of a fit: its variables, residuals and solver."""
