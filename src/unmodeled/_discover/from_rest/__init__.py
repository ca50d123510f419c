"""Discovery where bodies start from rest on something, and no filter can follow them."""
