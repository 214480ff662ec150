"""Tables as people save them, and as the tools write them."""
