"""One client for each outside service. No other package touches the network.

`service` and `cache` are what the clients share. `for_forecast` and `for_factors` gather what those jobs
need.
"""
