"""Calls to the peers, at their fastest settings. No other package imports a peer."""
