"""What discuss, panel, plan and tournament have in common."""
