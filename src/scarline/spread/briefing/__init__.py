"""What a duty analyst asks of a forecast: where fires head, what is in the way, and how yesterday's did."""
