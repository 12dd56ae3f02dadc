"""The coding agents: the pool of turn slots, the registry, and one folder for each kind of agent."""
