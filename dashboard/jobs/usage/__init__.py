"""What jobs held over a period, by submitter, namespace, queue or day."""
