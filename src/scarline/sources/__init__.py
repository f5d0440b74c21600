"""One client for each outside service. No other package touches the network.

`service` and `cache` are what the clients share. `for_forecast`, `for_burns` and `for_factors` gather what
each job needs.
"""
