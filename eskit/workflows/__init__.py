"""Work that takes several changes, or none, each through the gate and with an approver."""
