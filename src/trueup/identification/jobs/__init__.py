"""The three kinds of fit, each from checked logs to a validated twin. `prepare_fit` picks one."""
