"""Who speaks in a role: one module for each backend, behind `base.Seat`."""
