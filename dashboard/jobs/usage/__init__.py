"""What jobs asked for over a period, by submitter, namespace, queue or day."""
