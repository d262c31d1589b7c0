"""The agent: a loop in which a model plans and the toolbox acts."""
