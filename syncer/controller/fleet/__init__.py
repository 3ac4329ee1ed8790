"""What a person does to the fleet by hand: join and unjoin members, prune and release copies."""
