"""The chat in a browser: one more listener to runs, which draws what the store and their events say."""
