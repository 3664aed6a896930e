"""The one training loop, what it trains, and the folders that keep the result."""
