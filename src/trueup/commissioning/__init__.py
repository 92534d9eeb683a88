"""The tiers of bring-up, and the checks that judge them."""
