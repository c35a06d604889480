"""The linear programs, by HiGHS's simplex method."""
