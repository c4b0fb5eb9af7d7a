"""The project over the Model Context Protocol, for agents."""
