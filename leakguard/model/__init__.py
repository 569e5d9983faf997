"""What every layer shares: events, findings, roles and rule codes."""
