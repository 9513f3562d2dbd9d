"""What phasebench measures: the workloads and the framework pins of one commit."""
