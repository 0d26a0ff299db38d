"""The Dash front end. It reaches data through the client alone."""
