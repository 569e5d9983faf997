"""From sqlglot's trees to the table algebra. Only a program with a query imports this."""
