"""The live trial. A function that changes one takes the actor, and writes the change and its audit entry together."""
