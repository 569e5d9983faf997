"""Forecast daily sales. Each module looks right alone; the leaks lie between them."""
